//! How often a passage that answers a question is among the first five hits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use guildhall_config::Env;
use guildhall_proto::memory::Hit;

use super::QueryEmbedding;
use super::tests::Searcher;
use crate::embed::local::MODEL;
use crate::embed::local::{LocalModel, NAME, UNRELATED};
use crate::testing::Team;

const QUESTIONS: &str = include_str!("../../tests/data/questions.tsv");
/// The kind of the questions that no weight was chosen on. All the other kinds together are [`TUNED_ON`].
const HELD_OUT: &str = "held-out";
const TUNED_ON: &str = "all three";
const ALL: &str = "every one";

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
async fn shared_model_nine_questions_in_ten_are_answered_by_the_first_five_hits() {
    let team = Team::new("");
    for post in Path::new(&std::env::var("GUILDHALL_SHARED").unwrap()).join("posts").read_dir().unwrap() {
        let post = post.unwrap().path();
        team.write(&format!("memory/{}.md", post.file_stem().unwrap().display()), std::fs::read(&post).unwrap());
    }
    let dir = std::env::var_os("GUILDHALL_MODEL_DIR").map_or(std::env::temp_dir().join(NAME), PathBuf::from);
    guildhall_rpc::install_tls();
    let hub = Env::load(&team.home).unwrap().get(guildhall_hub::ENDPOINT_VARIABLE);
    MODEL.fetch(&dir, hub.as_deref(), |_, _| ()).await.unwrap();
    let model = LocalModel::load(&dir).unwrap();

    let mut searcher = Searcher::new(team.view("owner"));
    let passages = searcher.indexes[0].unembedded(NAME, usize::MAX).unwrap();
    let vectors: Vec<_> = passages.iter().map(|(digest, text)| (*digest, model.embed(text).unwrap())).collect();
    searcher.indexes[0].add_vectors(NAME, &vectors).unwrap();

    // For each kind: the questions; those answered by hybrid search, by keywords and by embeddings; and those for
    // which hybrid search gave any passage of the right post.
    let mut counts: BTreeMap<&str, [u32; 5]> = BTreeMap::new();
    let mut lengths = Vec::new();
    for line in QUESTIONS.lines().filter(|line| !line.starts_with('#')) {
        let [kind, question, post, lines] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("bad line: {line}")
        };
        let meaning =
            QueryEmbedding { model: NAME.to_owned(), vector: model.embed(question).unwrap(), unrelated: UNRELATED };
        let meaning = Some(&meaning);
        let [hybrid, keywords, embeddings] = [(question, meaning), (question, None), ("", meaning)]
            .map(|(words, meaning)| searcher.rank(words, meaning));
        lengths.extend(hybrid.iter().map(|hit| hit.snippet.chars().count()));
        let finds = |hits: &[Hit], lines| hits.iter().any(|hit| answers(hit, post, lines));
        let found =
            [true, finds(&hybrid, lines), finds(&keywords, lines), finds(&embeddings, lines), finds(&hybrid, "1-9999")];
        for kind in [kind, ALL].into_iter().chain((kind != HELD_OUT).then_some(TUNED_ON)) {
            counts.entry(kind).or_default().iter_mut().zip(found).for_each(|(count, found)| *count += u32::from(found));
        }
    }
    let mean_length = lengths.iter().sum::<usize>() / lengths.len();
    println!("recall at 5 over {} passages; a hit has {mean_length} characters on average", passages.len());
    println!("{:<12}{:>12}{:>12}{:>12}{:>12}{:>12}", "", "questions", "hybrid", "keywords", "embeddings", "right post");
    for (kind, [asked, found @ ..]) in &counts {
        let shares = found.map(|found| format!("{:>12.3}", f64::from(found) / f64::from(*asked)));
        println!("{kind:<12}{asked:>12}{}", shares.concat());
    }
    let [asked, hybrid, ..] = counts[ALL];
    assert!(hybrid * 10 >= asked * 9, "{hybrid} of {asked}");
}
