# make         builds lib$(NAME)_mpi.so, which has the functions of $(NAME)_mpi.h
# make check   runs it on RANKS ranks, and compares the results with the original C's
# OPENMP= builds without threads.
CFLAGS ?= -O2
OPENMP ?= -fopenmp
MPICC ?= mpicc
RANKS ?= 3
# For Open MPI on this machine alone. Set MPIRUN for any other launcher.
MPIRUN ?= env $(LOCAL) mpirun
LIBRARIES = $(OPENMP) -lm
export MPIRUN RANKS

@CPU@PARTS = $(foreach bits,$(if $(IS_X86),$(WIDTHS),128),$(wildcard kernel/part*.$(bits).c))
OBJECTS = $(patsubst %.c,build/%.o,$(notdir $(PARTS) $(wildcard host/*.c)))
COMMON = $(CPPFLAGS) $(CFLAGS) -fPIC -fvisibility=hidden $(OPENMP) $(MEANING)

all: lib$(NAME)_mpi.so

check: build/check build/rank
	build/check $(APPEAL)

clean:
	rm -rf build lib$(NAME)_mpi.so exact/build exact/lib$(NAME)_mpi.so

.PHONY: all check clean

lib$(NAME)_mpi.so: $(OBJECTS)
	$(MPICC) $(LDFLAGS) -shared $^ -o $@ $(LIBRARIES)

build/part%.o: kernel/part%.c Makefile
	@mkdir -p build
	$(CC) $(COMMON) $(TUNING) $(FLAGS_$(subst .,,$(suffix $*))) -c $< -o $@

build/%.o: host/%.c $(wildcard *.h host/*.h) Makefile
	@mkdir -p build
	$(MPICC) $(COMMON) -c $< -o $@

build/rank: check/rank.c lib$(NAME)_mpi.so $(wildcard check/*.h inputs/run.h ../inputs/run.h)
	$(MPICC) -O2 $< -o $@ -L. -l$(NAME)_mpi -Wl,-rpath,'$$ORIGIN/..'
@CHECK@
build/check: $(filter-out build/caller.o,$(CHECK))
	$(CC) $(LDFLAGS) $(filter %.o,$^) -o $@ $(LIBRARIES) -ldl
