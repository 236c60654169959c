CC := ccache $(shell loopdep compiler)
CFLAGS := -O2 -g $(shell loopdep flags) $(MORE)

program: caller.o callees.o
	$(CC) $(CFLAGS) -Qunused-arguments -Wl,--gc-sections $^ -o $@
