# make         builds the stand-in, lib$(NAME).a and lib$(NAME).so. Link one, with -lm -lpthread, in place of the file
#              that defines the kernel. Set CC and CFLAGS to those of your program, since the kernel is timed.
# make check   runs the stand-in and the original C, compares them, and runs the C on what the stand-in saved
CFLAGS ?= -O2
OBJECTS = build/kernel.o build/recorder.o
LIBRARIES = -lm -lpthread
AS_WRITTEN = -O2 -fPIC -shared -Wl,-Bsymbolic -ffp-contract=off -fno-tree-vectorize -w

all: lib$(NAME).a lib$(NAME).so

clean:
	rm -rf build lib$(NAME).a lib$(NAME).so

.PHONY: all check clean

build/kernel.o: $(NAME).c capture/hook.h Makefile
	@mkdir -p build
	$(CC) $(CPPFLAGS) $(CFLAGS) -fPIC -fno-semantic-interposition -c $< -o $@

build/recorder.o: capture/recorder.c $(wildcard capture/*.h) Makefile
	@mkdir -p build
	$(CC) -O2 -fPIC -fwrapv -ffp-contract=off -c $< -o $@

lib$(NAME).a: $(OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

lib$(NAME).so: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared $^ -o $@ $(LIBRARIES)

ifeq ($(wildcard check/case.h),)
check: all
	@echo 'There are no inputs to check with: give `loopmill emit` some with --arg or --args.' >&2; exit 1
else
check: all build/check build/original.so build/stand-in.so
	@rm -rf build/capture*
	LOOPMILL_CAPTURE=build/capture LOOPMILL_CAPTURE_CALL=1 build/check
endif

build/check: check/check.c check/case.h inputs/run.h
	@mkdir -p build
	$(CC) -O2 $< -o $@ -ldl

build/original.so: check/original.i
	@mkdir -p build
	$(CC) $(AS_WRITTEN) $< -o $@ -lm

build/stand-in.so: check/caller.c $(OTHERS) build/recorder.o $(NAME).c
	$(CC) $(AS_WRITTEN) $(filter-out $(NAME).c,$^) -o $@ $(LIBRARIES)
