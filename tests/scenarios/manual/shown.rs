//! Comparing what a page shows with what the product wrote.

use std::sync::LazyLock;

use regex::Regex;

/// What differs from one reader to the next: times, ids, codes, places in the config, costs and durations.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?",
        r"\b\d\d:\d\d(:\d\d)?\b",
        r"(\b[0-9a-f]{6,}\b|\d{6,})(:\d+)*",
        r"\b(line|version) \d+\b",
        r"(/approve |/deny |Approved |Denied |file |📎 )[A-Z0-9]{6}\b",
        r"(code|코드:?) [A-Z0-9]{8}\b",
        r"\$\d[\d.]*",
        r"\b\d[\d.]* ?m?s\b",
    ];
    Regex::new(&kinds.join("|")).unwrap()
});

fn steady(text: &str) -> String {
    VARYING.replace_all(text, "#").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `shown` is the whole of `written`. On a page, `…` stands for whatever is left out.
pub fn is_all_of(shown: &str, written: &str) -> bool {
    let pieces: Vec<_> = steady(shown).split('…').map(|piece| regex::escape(piece.trim())).collect();
    Regex::new(&format!("^{}$", pieces.join(".*"))).unwrap().is_match(&steady(written))
}

pub fn is_part_of(shown: &str, written: &str) -> bool {
    is_all_of(&format!("…{shown}…"), written)
}

#[test]
fn ids_and_times_may_differ_but_words_and_counts_may_not() {
    let written = "Task 3f9c01d27ab4e655 failed\n  2 checks at 2027-01-04T10:00:00Z";
    assert!(is_all_of("Task 0123456789abcdef failed 2 checks at 2026-05-05T09:30:00Z", written));
    assert!(is_all_of("Task … 2 checks …", written) && is_part_of("failed 2 checks", written));
    assert!(is_all_of("version 0e27dbd9f60a9c11, line 3", "version bf8013557a3681bc, line 14"));
    for stale in ["Task … passed …", "Task … 3 checks …", "Task … failed", "… checks … failed …"] {
        assert!(!is_all_of(stale, written), "{stale}");
    }
}
