taken = $(foreach flag,$(1),$(shell $(CC) -Werror $(flag) -E -x c /dev/null >/dev/null 2>&1 && echo $(flag)))
IS_X86 := $(filter x86_64% amd64%,$(shell $(CC) -dumpmachine))
TUNING := $(call taken,$(TUNING))
AS_WRITTEN := -fno-fast-math -ffp-contract=off -w $(call taken,-fno-tree-vectorize)
