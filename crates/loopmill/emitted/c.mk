# make         builds lib$(NAME).so and lib$(NAME).a, which have the function of $(NAME).h
# make check   runs that function and the original C, and compares them
# OPENMP= builds without threads.
CFLAGS ?= -O2
OPENMP ?= -fopenmp
LIBRARIES = $(OPENMP) -lm

@CPU@CORE = build/direct.o $(patsubst %,build/vectors%.o,$(if $(IS_X86),$(WIDTHS),128))

all: lib$(NAME).so lib$(NAME).a

check: build/check
	build/check $(APPEAL)

clean:
	rm -rf build lib$(NAME).so lib$(NAME).a exact/build

.PHONY: all check clean

lib$(NAME).so: build/entry.o $(CORE)
	$(CC) $(LDFLAGS) -shared $^ -o $@ $(LIBRARIES)

lib$(NAME).a: build/entry.o $(CORE)
	rm -f $@
	$(AR) rcs $@ $^

build/vectors%.o: kernel/vectors%.c Makefile
	@mkdir -p build
	$(CC) $(CPPFLAGS) $(CFLAGS) -fPIC $(OPENMP) $(MEANING) $(TUNING) $(FLAGS_$*) -c $< -o $@

build/direct.o: host/direct.c $(wildcard host/*.h) Makefile
	@mkdir -p build
	$(CC) $(CPPFLAGS) $(CFLAGS) -fPIC $(OPENMP) $(MEANING) -c $< -o $@

# It has the C itself, as the fallback.
build/entry.o: host/entry.c host/call.h Makefile
	@mkdir -p build
	$(CC) $(CPPFLAGS) $(CFLAGS) -fPIC $(AS_WRITTEN) -c $< -o $@
@CHECK@
build/check: $(CHECK)
	$(CC) $(LDFLAGS) $(filter %.o,$^) -o $@ $(LIBRARIES) -ldl
