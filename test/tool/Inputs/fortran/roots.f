C     Fixed form, with its USE in an included file.
      SUBROUTINE ROOTS(A, N)
      INCLUDE 'uses.inc'
      REAL(DP) A(N)
      DO 10 I = 1,
     &  N
        A(I) = SQRT(A(I))
   10 CONTINUE
      END
