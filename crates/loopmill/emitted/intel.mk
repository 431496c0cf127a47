# make              builds lib$(NAME).so, which has the function of $(NAME).h and loads $(KERNEL).aocx from beside it
# make check        runs that function on Intel's FPGA emulator, and compares it with the original C.
#                   EMULATOR is the path of libintelocl_emu.so, unless that is among OpenCL's platforms already.
# make report       has aoc estimate the area and each loop's II
# make bitstream    has aoc build $(KERNEL).aocx for BOARD, which takes hours
# make check-board  is the check with that file on a board. DEVICE is a number or a part of a name.
AOC = aoc
AOC_FLAGS = $(if $(BOARD),-board=$(BOARD))
# Where the Pro Edition stops before Quartus. For the Standard Edition, that is -c.
AOC_STOP = -rtl
DRIVER = build/opencl.o build/$(STARTER).o

all: lib$(NAME).so

# The emulator's vectoriser, which no board has, gets some integer arithmetic on work-items' numbers wrong.
check: export CL_CONFIG_USE_VECTORIZER = False
check: build/check
	$(if $(EMULATOR),OCL_ICD_VENDORS='$(EMULATOR)') build/check kernel/$(KERNEL).cl '$(DEVICE)' $(APPEAL)

check-board: build/check
	build/check $(KERNEL).aocx '$(DEVICE)'

report: kernel/$(KERNEL).cl
	@mkdir -p build/report
	cd build/report && $(AOC) $(AOC_FLAGS) $(AOC_STOP) -report ../../$<

bitstream: $(KERNEL).aocx

$(KERNEL).aocx: kernel/$(KERNEL).cl
	$(AOC) $(AOC_FLAGS) -report $< -o $@

clean:
	rm -rf build lib$(NAME).so exact/build

.PHONY: all check check-board report bitstream clean
@HOST@@CHECK@
lib$(NAME).so: build/entry.o $(CORE) $(DRIVER)
	$(CC) $(LDFLAGS) -shared $^ -o $@ $(LIBRARIES)

build/check: $(CHECK) $(DRIVER)
	$(CC) $(LDFLAGS) $(filter %.o,$^) -o $@ $(LIBRARIES)
