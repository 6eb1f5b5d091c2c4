//! How often a passage that answers a question is among the first five hits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use guildhall_config::Env;
use guildhall_proto::memory::Hit;

use super::tests::Searcher;
use crate::embed::fetch::fetch;
use crate::embed::local::{LocalModel, NAME};
use crate::testing::Team;

const QUESTIONS: &str = include_str!("../../tests/data/questions.tsv");

/// `lines` is such as `3,10-12`.
fn answers(hit: &Hit, post: &str, lines: &str) -> bool {
    let overlaps = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        hit.start_line <= last.parse().unwrap() && first.parse::<u32>().unwrap() <= hit.end_line
    };
    hit.path == format!("memory/{post}.md") && lines.split(',').any(overlaps)
}

#[tokio::test]
#[ignore = "reads the posts in GUILDHALL_SHARED, and downloads the embedding model to GUILDHALL_MODEL_DIR"]
async fn shared_model_hybrid_search_recalls_nine_answers_in_ten() {
    let team = Team::new("");
    for post in Path::new(&std::env::var("GUILDHALL_SHARED").unwrap()).join("posts").read_dir().unwrap() {
        let post = post.unwrap().path();
        team.write(&format!("memory/{}.md", post.file_stem().unwrap().display()), std::fs::read(&post).unwrap());
    }
    let dir =
        std::env::var_os("GUILDHALL_MODEL_DIR").map_or(std::env::temp_dir().join("guildhall-model"), PathBuf::from);
    fetch(&dir, &Env::load(&team.home).unwrap(), |_, _| ()).await.unwrap();
    let model = LocalModel::load(&dir).unwrap();

    let mut searcher = Searcher::new(team.view("owner"));
    let passages = searcher.indexes[0].unembedded(NAME, usize::MAX).unwrap();
    let vectors: Vec<_> = passages.iter().map(|(digest, text)| (*digest, model.embed(text).unwrap())).collect();
    searcher.indexes[0].add_vectors(NAME, &vectors).unwrap();

    // For each kind: questions, and those answered by hybrid search, keywords and embeddings.
    let mut counts: BTreeMap<&str, [u32; 4]> = BTreeMap::new();
    for line in QUESTIONS.lines().filter(|line| !line.starts_with('#')) {
        let [kind, question, post, lines] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("bad line: {line}")
        };
        let vector = model.embed(question).unwrap();
        let meaning = Some((NAME, &vector[..]));
        let mut finds = |words, meaning| searcher.rank(words, meaning).iter().any(|hit| answers(hit, post, lines));
        let found = [true, finds(question, meaning), finds(question, None), finds("", meaning)];
        if !found[1] {
            println!("missed: {question}");
        }
        for kind in [kind, "all"] {
            counts.entry(kind).or_default().iter_mut().zip(found).for_each(|(count, found)| *count += u32::from(found));
        }
    }
    println!("recall at 5 over {} passages\n{:<12}questions  hybrid  keywords  embeddings", passages.len(), "");
    for (kind, [asked, hybrid, keywords, embeddings]) in &counts {
        let [hybrid, keywords, embeddings] =
            [hybrid, keywords, embeddings].map(|&it| f64::from(it) / f64::from(*asked));
        println!("{kind:<12}{asked:>9}{hybrid:>8.3}{keywords:>10.3}{embeddings:>12.3}");
    }
    let [asked, hybrid, ..] = counts["all"];
    assert!(hybrid * 10 >= asked * 9, "{hybrid} of {asked}");
}
