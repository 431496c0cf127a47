//! Zeroed memory straight from the system, between inaccessible pages.

use std::io;
use std::ptr;

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

pub(crate) struct Memory {
    mapping: *mut libc::c_void,
    mapped: usize,
    start: *mut u8,
    length: usize,
}

// SAFETY: the mapping is owned, like a `Vec`'s buffer.
unsafe impl Send for Memory {}
// SAFETY: a shared reference only reads.
unsafe impl Sync for Memory {}

impl Memory {
    /// `length` bytes that start `offset` bytes (rounded down to a cache line) into a page. Large blocks get huge
    /// pages; for the others, only the offset within a small page has a bearing on cache sets.
    pub(crate) fn new(length: usize, offset: usize) -> io::Result<Self> {
        if length > isize::MAX as usize / 2 {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        // SAFETY: only asks for a number.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let alignment = if length >= HUGE_PAGE { HUGE_PAGE } else { page };
        let offset = offset % alignment / CACHE_LINE * CACHE_LINE;
        let usable = (offset + length).next_multiple_of(page);
        let mapped = alignment + usable + page;
        // SAFETY: a new mapping at an address of the system's choice disturbs nothing.
        let mapping =
            unsafe { libc::mmap(ptr::null_mut(), mapped, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let first_page = mapping.map_addr(|address| (address + page).next_multiple_of(alignment));
        let memory = Self { mapping, mapped, start: first_page.cast::<u8>().wrapping_add(offset), length };
        // SAFETY: the range lies within the mapping, with at least a page to spare on either side.
        if unsafe { libc::mprotect(first_page, usable, libc::PROT_READ | libc::PROT_WRITE) } != 0 {
            return Err(io::Error::last_os_error());
        }
        #[cfg(target_os = "linux")]
        if alignment == HUGE_PAGE {
            // SAFETY: the same range. It is only advice, so a failure does not matter.
            unsafe { libc::madvise(first_page, usable, libc::MADV_HUGEPAGE) };
        }
        Ok(memory)
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.start
    }

    pub(crate) fn length(&self) -> usize {
        self.length
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.mapping, self.mapped) };
    }
}
