//! The fuzzer that the parsers are tested with.
//!
//! It cuts samples of good input into pieces, and drops, moves and repeats them. Repeating is what finds the small
//! inputs that expand: deep nesting, long runs, and tags that are never closed.
//!
//! `make test` tries the same few hundred cases at each run, and fails on a panic. `make fuzz` goes on for
//! `FUZZ_SECONDS` on each parser, and also fails on an input whose cost grows much faster than its length.

#![allow(clippy::panic, clippy::expect_used, reason = "a test fails by panicking")]

mod case;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand::rngs::StdRng;
use rustix::time::{ClockId, clock_gettime};

use self::case::Case;

/// A sample that has each of Markdown's forms.
pub const MARKDOWN: &str = "# 제목\n\n**배포(CD)**는 *a* _b_ ~~c~~ `d` [e](https://e.example/a \"t\") ![f][r] <@U1> <b>&amp; \\*\n\
    [r]: https://e.example\n\n- a\n  1. b\n\n> c\nd\n\n| a | b |\n|--|:-:|\n| 1 |\n\n```rust\nlet a;\n```\n\n    code\n\n\
    ---\n<div>\n<!-- x -->\n\nNote[^1]. <https://e.example>\n\n[^1]: 👍🏽\n";

const QUICK_CASES: usize = 200;
const SHORT_BYTES: usize = 1 << 10;
const LONGEST_BYTES: usize = 256 << 10;
/// Below this, a measure is mostly noise.
const LEAST_SECONDS: f64 = 0.05;
/// Past this, a longer text is not worth the wait.
const MOST_SECONDS: f64 = 3.0;

/// Gives `parse` texts made from the samples. It should assert whatever must hold of every result.
pub fn fuzz(samples: &[&str], parse: impl Fn(&str)) {
    let number = |name| std::env::var(name).ok().map(|it| it.parse::<u64>().expect("a whole number"));
    let mut random = StdRng::seed_from_u64(number("PROPTEST_RNG_SEED").unwrap_or(1));
    let deadline = number("FUZZ_SECONDS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let mut cases = 0;
    while deadline.map_or(cases < QUICK_CASES, |deadline| Instant::now() < deadline) {
        let case = Case::new(samples, &mut random);
        let cost = |bytes| {
            let (text, start) = (case.text(bytes), thread_seconds());
            if catch_unwind(AssertUnwindSafe(|| parse(&text))).is_err() {
                panic!("it fails at {bytes} bytes of {case}");
            }
            thread_seconds() - start
        };
        cost(0);
        if case.grows() && deadline.is_some() {
            assert!(is_about_linear(cost), "its cost grows much faster than the length of {case}");
        } else if case.grows() && cases % 4 == 0 {
            cost(SHORT_BYTES);
        }
        cases += 1;
    }
    println!("{}: {cases} cases", std::thread::current().name().unwrap_or_default());
}

/// Lengthens the text fourfold for as long as its cost outgrows it. A cost that rises to a bound, and stays, passes.
fn is_about_linear(cost: impl Fn(usize) -> f64) -> bool {
    let (mut bytes, mut before) = (4 * SHORT_BYTES, cost(4 * SHORT_BYTES));
    while bytes < LONGEST_BYTES {
        bytes *= 4;
        let after = cost(bytes);
        if after < 6.0 * before {
            return true;
        }
        if after > 9.0 * before && (after > MOST_SECONDS || (bytes >= LONGEST_BYTES && after > LEAST_SECONDS)) {
            return false;
        }
        before = after;
    }
    true
}

/// The processor's time, which other work on the machine does not add to.
fn thread_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
