!mod$ v1 sum:26f6ebcc02a569fe
module limits
contains
function safe_step(n,depth,u,v)
integer(4),intent(in)::n
real(8),intent(in)::depth(1_8:int(n,kind=8),1_8:int(n,kind=8))
real(8),intent(in)::u(1_8:int(n,kind=8),1_8:int(n,kind=8))
real(8),intent(in)::v(1_8:int(n,kind=8),1_8:int(n,kind=8))
real(8)::safe_step
end
function argument(position,fallback)
integer(4),intent(in)::position
integer(4),intent(in)::fallback
integer(4)::argument
end
end
