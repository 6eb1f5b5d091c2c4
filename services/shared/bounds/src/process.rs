//! How much memory a process uses. Only Linux reports it.

use std::path::Path;

/// The KiB that a process holds in memory, without the files that it has mapped. `process` is its folder in `/proc`.
pub fn memory_kib(process: &Path) -> Option<u64> {
    // The program's name comes first in this file, and need not be UTF-8.
    Some(held_kib(&String::from_utf8_lossy(&std::fs::read(process.join("status")).ok()?)))
}

fn held_kib(status: &str) -> u64 {
    let held = status.lines().filter_map(|line| line.strip_prefix("RssAnon:").or(line.strip_prefix("RssShmem:")));
    held.filter_map(|amount| amount.split_whitespace().next()?.parse::<u64>().ok()).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn mapped_files_and_the_programs_name_do_not_count() {
        assert_eq!(super::held_kib("Name:\tRssAnon: 9\nRssAnon:\t 120 kB\nRssFile:\t 900 kB\nRssShmem:\t 4 kB\n"), 124);
    }
}
