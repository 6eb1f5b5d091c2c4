//! Times indexing and search over 10,000 and 100,000 passages.
//!
//! `cargo run --release -p guildhall-memory --example bench_search`

use std::error::Error;
use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use guildhall_config::{Document, Env, Home};
use guildhall_domain::Audience;
use guildhall_memory::View;
use guildhall_memory::search::{Collection, Index, Query, QueryEmbedding, rank};
use guildhall_store::Snapshot;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const PASSAGES_PER_FILE: usize = 50;
const WORDS_PER_PASSAGE: usize = 20;
const WORDS_PER_QUERY: usize = 5;
const VOCABULARY: usize = 50_000;
const DIMENSIONS: usize = 384;
const QUERIES: usize = 1000;
const MODEL: &str = "random";

fn main() -> Result<(), Box<dyn Error>> {
    println!(
        "Daily logs of {PASSAGES_PER_FILE} passages, each {WORDS_PER_PASSAGE} made-up words (Zipf over {VOCABULARY}, half \
         of them Hangul with a particle) and a random vector of {DIMENSIONS}.\n{QUERIES} queries of {WORDS_PER_QUERY} \
         words, one after another on one thread. Each looks for changed files as the service does, then runs BM25, \
         compares every vector and reads 6 hits.\nNot included: embedding the query, and gRPC."
    );
    for passages in [10_000, 100_000] {
        measure(passages)?;
    }
    Ok(())
}

fn measure(passages: usize) -> Result<(), Box<dyn Error>> {
    let (folder, mut random) = (tempfile::tempdir()?, StdRng::seed_from_u64(1));
    let words: Vec<String> = (0..VOCABULARY).map(|rank| word(rank, &mut random)).collect();
    let logs = folder.path().join("workspaces/ada/memory");
    std::fs::create_dir_all(&logs)?;
    for file in 0..passages / PASSAGES_PER_FILE {
        let mut log = String::new();
        for _ in 0..PASSAGES_PER_FILE {
            writeln!(log, "# {}", sentence(&words, WORDS_PER_PASSAGE, &mut random))?;
        }
        std::fs::write(logs.join(format!("{file}.md")), log)?;
    }
    // A file that is being written this instant is indexed twice.
    std::thread::sleep(Duration::from_millis(100));
    let env = Env::default();
    let snapshot = Snapshot::unstored(Document::parse("{ agents: { list: [{ id: 'ada' }] } }", &env)?, env);
    let view = View::new(&Home::new(folder.path()), Arc::new(snapshot), &"ada".into(), Audience::Owner)?;
    let collection = Collection::all(&view).pop().ok_or("the owner has no collection")?;
    let mut index = Index::new(collection.index_dir.clone());

    let started = Instant::now();
    index.refresh(&view, &collection)?;
    let rate = index.passages() as f64 / started.elapsed().as_secs_f64();
    println!("\n{} passages: keywords indexed at {rate:.0} a second", index.passages());
    loop {
        let batch = index.unembedded(MODEL, 5000)?;
        if batch.is_empty() {
            break;
        }
        index
            .add_vectors(MODEL, &batch.iter().map(|(digest, _)| (*digest, vector(&mut random))).collect::<Vec<_>>())?;
    }

    let mut times = Vec::new();
    for _ in 0..QUERIES {
        let words = sentence(&words, WORDS_PER_QUERY, &mut random);
        // Half of the passages then have a score, as with a real model.
        let meaning = QueryEmbedding { model: MODEL.to_owned(), vector: vector(&mut random), unrelated: 0.0 };
        let started = Instant::now();
        index.refresh(&view, &collection)?;
        let query = Query { words: &words, meaning: Some(&meaning), max_results: 6, min_score: 0.0 };
        let hits = rank(&mut [&mut index], query)?;
        times.push(started.elapsed());
        if hits.is_empty() {
            return Err(format!("nothing was found for {words}").into());
        }
    }
    times.sort();
    println!(
        "search: p50 {:.2?}, p99 {:.2?}, worst {:.2?}",
        times[QUERIES / 2],
        times[QUERIES * 99 / 100],
        times[QUERIES - 1]
    );

    std::thread::sleep(Duration::from_millis(1100));
    let started = Instant::now();
    index.refresh(&view, &collection)?;
    println!(
        "the look for changed files, which a large collection has at most once a second: {:.2?}",
        started.elapsed()
    );
    Ok(())
}

fn word(rank: usize, random: &mut StdRng) -> String {
    if rank.is_multiple_of(2) {
        return (0..random.random_range(3..9)).map(|_| random.random_range('a'..='z')).collect();
    }
    let syllables =
        (0..random.random_range(2..4)).filter_map(|_| char::from_u32(0xac00 + 14 * random.random_range(0..600u32)));
    syllables.chain([['은', '을', '의', '에'][rank / 2 % 4]]).collect()
}

fn sentence(words: &[String], length: usize, random: &mut StdRng) -> String {
    let mut zipf = || (words.len() as f64).powf(random.random()) as usize - 1;
    (0..length).map(|_| words[zipf()].as_str()).collect::<Vec<_>>().join(" ")
}

fn vector(random: &mut StdRng) -> Vec<f32> {
    (0..DIMENSIONS).map(|_| random.random_range(-1.0..1.0)).collect()
}
