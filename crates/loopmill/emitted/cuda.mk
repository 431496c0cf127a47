# make         builds lib$(NAME).so, which has the functions of $(NAME).h and $(NAME)_cuda.h
# make check   runs its function and the original C, and compares them
# ARCHITECTURES are compute capabilities, such as "80 90". The code for one also runs on all later cards.
NVCC ?= nvcc
CFLAGS ?= -O2
ifndef ARCHITECTURES
ARCHITECTURES := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | grep -x '[0-9]*')
endif
TARGETS = $(foreach own,$(sort $(or $(ARCHITECTURES),80)),'-gencode=arch=compute_$(own),code=[sm_$(own),compute_$(own)]')
LIBRARIES = -lm -ldl -lpthread

taken = $(foreach flag,$(1),$(shell $(CC) -Werror $(flag) -E -x c /dev/null >/dev/null 2>&1 && echo $(flag)))
AS_WRITTEN := -fno-fast-math -ffp-contract=off -w $(call taken,-fno-tree-vectorize)
CORE = $(patsubst %,build/%.o,direct card sizes schedules) $(patsubst %,build/kernel/%.o,$(SCHEDULES))

all: lib$(NAME).so

check: build/check
	build/check $(APPEAL)

clean:
	rm -rf build lib$(NAME).so exact/build

.PHONY: all check clean FORCE

lib$(NAME).so: build/entry.o $(CORE)
	$(NVCC) $(TARGETS) -shared $^ -o $@ $(LIBRARIES)

build/architectures: FORCE
	@mkdir -p build/kernel
	@echo $(TARGETS) | cmp -s - $@ || echo $(TARGETS) > $@

build/kernel/%.o: kernel/%.cu kernel/prelude.cuh build/architectures Makefile
	$(NVCC) $(TARGETS) $(NVCCFLAGS) -std=c++17 $(MEANING) --disable-warnings -Xcompiler -fPIC,-fvisibility=hidden -c $< -o $@

build/%.o: host/%.c $(wildcard host/*.h) $(NAME)_cuda.h Makefile
	@mkdir -p build
	$(NVCC) -O2 -Xcompiler -fPIC,-fwrapv,-ffp-contract=off -c $< -o $@

# It has the C itself, as the fallback.
build/entry.o: host/entry.c host/call.h Makefile
	@mkdir -p build
	$(CC) $(CPPFLAGS) $(CFLAGS) -fPIC $(AS_WRITTEN) -c $< -o $@
@CHECK@
build/check: $(CHECK)
	$(NVCC) $(TARGETS) $(filter %.o,$^) -o $@ $(LIBRARIES)
