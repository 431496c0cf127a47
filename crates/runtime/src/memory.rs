//! How much memory there is.

use std::fs;
use std::path::Path;

/// The bytes that a run can still have: the least of what the system, the control groups and `ulimit -v` leave.
pub fn available_memory() -> u64 {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits =
        [meminfo("MemAvailable:"), left_in_groups(Path::new("/sys/fs/cgroup"), &groups), address_space_limit()];
    limits.into_iter().flatten().fold(total_memory(), u64::min)
}

pub(crate) fn total_memory() -> u64 {
    // SAFETY: only asks for numbers.
    let (pages, page) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    (pages as u64).saturating_mul(page as u64)
}

pub(crate) fn address_space_limit() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is valid for the call.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur)
}

fn meminfo(key: &str) -> Option<u64> {
    number_after(&fs::read_to_string("/proc/meminfo").ok()?, key)?.checked_mul(1024)
}

fn number_after(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

/// The least room in the groups that `membership` (as in `/proc/self/cgroup`) names, and in those above them.
fn left_in_groups(root: &Path, membership: &str) -> Option<u64> {
    let left_in = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, limit, usage, prefix) = match controllers {
            "" => (root.to_owned(), "memory.max", "memory.current", ""),
            "memory" => (root.join("memory"), "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
            _ => return None,
        };
        let left_at = |group: &Path| {
            let read = |name: &str| fs::read_to_string(root.join(group).join(name)).unwrap_or_default();
            let limit = number_after(&read(limit), "")?;
            // Cached files count as used, but give way.
            let statistics = read("memory.stat");
            let cached =
                ["inactive_file ", "active_file "].map(|key| number_after(&statistics, &format!("{prefix}{key}")));
            let used =
                cached.into_iter().flatten().fold(number_after(&read(usage), "").unwrap_or(0), u64::saturating_sub);
            Some(limit.saturating_sub(used))
        };
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(left_at).min()
    };
    membership.lines().filter_map(left_in).min()
}

/// `1.5 GB`.
pub(crate) fn bytes_text(bytes: u64) -> String {
    let units = [(1e18, "EB"), (1e15, "PB"), (1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.iter().find(|(unit, _)| bytes as f64 >= *unit) {
        _ if bytes == u64::MAX => "more than 18 EB".to_owned(),
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => format!("{bytes} bytes"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outer_group_limits_and_cached_files_give_way() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("outer/inner")).unwrap();
        for (name, text) in [
            ("outer/inner/memory.max", "max\n"),
            ("outer/memory.max", "1000\n"),
            ("outer/memory.current", "700\n"),
            ("outer/memory.stat", "anon 400\ninactive_file 200\nactive_file 100\n"),
        ] {
            fs::write(root.path().join(name), text).unwrap();
        }
        assert_eq!(left_in_groups(root.path(), "0::/outer/inner\n"), Some(600));
        assert_eq!(left_in_groups(root.path(), "0::/\n"), None);
    }
}
