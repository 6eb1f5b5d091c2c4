//! Times the score of a 3,000-word article, and of ten times that text, in each language.
//!
//! `cargo run --release -p guildhall-scorer --example bench_score`

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;

use guildhall_scorer::geo::{Rubric, score};

/// The allocator that the service runs on.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RUNS: usize = 200;
const RUNS_A_TURN: usize = 10;
const WORDS: usize = 3000;
const ARTICLES: [(&str, &str); 2] = [
    ("English", include_str!("../../../tests/data/article.en.md")),
    ("Korean", include_str!("../../../tests/data/article.ko.md")),
];

fn main() -> ExitCode {
    println!(
        "Median of {RUNS} runs on one thread, from text to score and advice. The sample article's body is repeated."
    );
    let mut holds = true;
    for (language, article) in ARTICLES {
        let (head, body) = article.split_at(article.find("\n# ").unwrap_or(0));
        let words = body.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count();
        let copies = WORDS.div_ceil(words);
        let [once, tenfold] = medians_ms([copies, copies * 10].map(|copies| format!("{head}{}", body.repeat(copies))));
        let (words, ratio) = (words * copies, tenfold / once);
        println!(
            "{language}: {words} words {once:.3} ms (limit 2 for {WORDS}); ten times that {tenfold:.3} ms, {ratio:.1}x (limit 12)"
        );
        holds &= once * WORDS as f64 / words as f64 <= 2.0 && ratio <= 12.0;
    }
    ExitCode::from(u8::from(!holds))
}

/// The texts take turns, so that a change in the machine's speed does not pass for growth.
fn medians_ms(texts: [String; 2]) -> [f64; 2] {
    let (rubric, today) = (Rubric::default(), jiff::civil::date(2026, 12, 31));
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..RUNS / RUNS_A_TURN {
        for (text, times) in texts.iter().zip(&mut times) {
            for _ in 0..RUNS_A_TURN {
                let start = Instant::now();
                black_box(score(black_box(text), &rubric, today)).ok();
                times.push(start.elapsed());
            }
        }
    }
    times.map(|mut times| {
        times.sort_unstable();
        times[RUNS / 2].as_secs_f64() * 1000.0
    })
}
