
# The check: the library's function beside the C, as written and in higher precision.
CHECK = build/check.o build/caller.o build/reference.so build/wide.so $(CORE)

build/check.o: check/check.c $(wildcard check/*.h host/*.h inputs/run.h ../inputs/run.h)
	@mkdir -p build
	$(CC) -O2 -c $< -o $@

build/caller.o: check/caller.c host/entry.c
	@mkdir -p build
	$(CC) -O1 -fvisibility=hidden $(AS_WRITTEN) -c $< -o $@

build/%.so: check/%.i
	@mkdir -p build
	$(CC) -O2 -fPIC -shared -Wl,-Bsymbolic $(AS_WRITTEN) $< -o $@ $(LIBRARIES)

# Where rounding may have decided a difference, the same plan under --exact has the last word.
PARTED = that was the source in exact/; the run of the source in kernel/ parted from the C, as said above
APPEAL = $(if $(wildcard exact/Makefile),|| { test $$? = 5 && $(MAKE) -C exact check && echo '$(PARTED)'; })
