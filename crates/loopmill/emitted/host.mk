
# The host library.
CFLAGS ?= -O2
CXXFLAGS ?= -O2
CORE = $(addprefix build/,card.o copies.o design.o file.o public.o)
# The entry has the C itself, for arrays that overlap.
AS_WRITTEN = -ffp-contract=off -fno-tree-vectorize -w
LIBRARIES = -lm -ldl -lpthread

build/%.o: host/%.c $(wildcard host/*.h) Makefile
	@mkdir -p build
	$(CC) $(CPPFLAGS) $(CFLAGS) -fPIC -fwrapv -ffp-contract=off -c $< -o $@

build/entry.o: host/entry.c Makefile
	@mkdir -p build
	$(CC) $(CPPFLAGS) $(CFLAGS) -fPIC $(AS_WRITTEN) -c $< -o $@
