//! How often the real models find the passage that answers a question.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use guildhall_encoder::{Embedder, Priority, Reranker};
use guildhall_proto::memory::Hit;
use jiff::civil::Date;
use serde_json::Value;

use super::question::Question;
use super::rank::Query;
use super::tests::{Searcher, TODAY};
use crate::embed::QueryEmbedding;
use crate::embed::local::{EMBEDDER, RERANKER, UNRELATED};
use crate::testing::Team;

const QUESTIONS: &str = include_str!("../../tests/data/questions.tsv");
/// The kind of the questions that no weight was chosen on. All the other kinds together are [`TUNED_ON`].
const HELD_OUT: &str = "held-out";
const TUNED_ON: &str = "all three";
const ALL: &str = "every one";

/// They are downloaded to `GUILDHALL_MODEL_DIR`, or else to the temporary folder.
static MODELS: LazyLock<(Embedder, Reranker)> = LazyLock::new(|| {
    let dir = std::env::var_os("GUILDHALL_MODEL_DIR").map_or(std::env::temp_dir().join(EMBEDDER.name), PathBuf::from);
    let (hub, reranker_dir) = (std::env::var(guildhall_hub::ENDPOINT_VARIABLE).ok(), dir.join("reranker"));
    guildhall_rpc::install_tls();
    for (model, dir) in [(EMBEDDER, &dir), (RERANKER, &reranker_dir)] {
        tokio::runtime::Runtime::new().unwrap().block_on(model.fetch(dir, hub.as_deref(), |_, _| ())).unwrap();
    }
    let embedder = Embedder::load(&dir).unwrap();
    let reranker = Reranker::load(&reranker_dir, &embedder).unwrap();
    (embedder, reranker)
});

/// With how much a search is made.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum With {
    Keywords,
    Embeddings,
    Reranker,
}

fn embedded(team: &Team) -> Searcher {
    let mut searcher = Searcher::new(team.view("owner"));
    let (digests, texts): (Vec<_>, Vec<_>) =
        searcher.indexes[0].unembedded("local", usize::MAX).unwrap().into_iter().unzip();
    let vectors: Vec<_> = digests.into_iter().zip(MODELS.0.embed(&texts, Priority::Usual).unwrap()).collect();
    searcher.indexes[0].add_vectors("local", &vectors).unwrap();
    searcher
}

fn search(searcher: &mut Searcher, query: &str, with: With, max_results: usize) -> Vec<Hit> {
    let question = &Question::new(query, TODAY, None);
    let meaning = (with > With::Keywords).then(|| {
        let embed = |text: String| MODELS.0.embed(&[text], Priority::Usual).unwrap().concat();
        let nameless = question.without_names(&searcher.indexes[0].speakers_among(&question.names)).map(embed);
        QueryEmbedding {
            model: "local".to_owned(),
            vector: embed(question.text.clone()),
            nameless,
            unrelated: UNRELATED,
        }
    });
    let reranker = (with == With::Reranker).then(|| &MODELS.1);
    searcher.ask(Query { question, meaning: meaning.as_ref(), reranker, within: None, max_results, min_score: 0.0 })
}

fn shared(path: &str) -> PathBuf {
    Path::new(&std::env::var("GUILDHALL_SHARED").unwrap()).join(path)
}

/// `lines` is such as `3,10-12`.
fn answers(hit: &Hit, post: &str, lines: &str) -> bool {
    let overlaps = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        hit.start_line <= last.parse().unwrap() && first.parse::<u32>().unwrap() <= hit.end_line
    };
    hit.path == format!("memory/{post}.md") && lines.split(',').any(overlaps)
}

#[test]
#[ignore = "reads the posts in GUILDHALL_SHARED, and downloads the models"]
fn shared_model_nine_korean_questions_in_ten_are_answered_by_the_first_five_hits() {
    let team = Team::new("");
    for post in shared("posts").read_dir().unwrap().map(|post| post.unwrap().path()) {
        team.write(&format!("memory/{}.md", post.file_stem().unwrap().display()), std::fs::read(&post).unwrap());
    }
    let mut searcher = embedded(&team);
    // For each kind: the questions; those answered with all, with no reranker and by keywords; and those for which
    // any passage of the right post was given.
    let mut counts: BTreeMap<&str, [u32; 5]> = BTreeMap::new();
    for line in QUESTIONS.lines().filter(|line| !line.starts_with('#')) {
        let [kind, question, post, lines] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("bad line: {line}")
        };
        let hits =
            [With::Reranker, With::Embeddings, With::Keywords].map(|with| search(&mut searcher, question, with, 5));
        let finds = |hits: &[Hit], lines| hits.iter().any(|hit| answers(hit, post, lines));
        let found =
            [true, finds(&hits[0], lines), finds(&hits[1], lines), finds(&hits[2], lines), finds(&hits[0], "1-9999")];
        for kind in [kind, ALL].into_iter().chain((kind != HELD_OUT).then_some(TUNED_ON)) {
            counts.entry(kind).or_default().iter_mut().zip(found).for_each(|(count, found)| *count += u32::from(found));
        }
    }
    println!("recall at 5 over {} passages", searcher.indexes[0].passages());
    println!("{:<12}{:>12}{:>12}{:>12}{:>12}{:>12}", "", "questions", "all", "no reranker", "keywords", "right post");
    for (kind, [asked, found @ ..]) in &counts {
        let shares = found.map(|found| format!("{:>12.3}", f64::from(found) / f64::from(*asked)));
        println!("{kind:<12}{asked:>12}{}", shares.concat());
    }
    let [asked, found, ..] = counts[ALL];
    assert!(found * 10 >= asked * 9, "{found} of {asked}");
}

/// How many of a file's cases have the right note first, and how many there are.
fn changed_facts(name: &str, with: With) -> (usize, usize) {
    let cases = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)).unwrap();
    let (mut right, mut asked) = (0, 0);
    for person in cases.split("\n= ").skip(1) {
        let (team, mut files) = (Team::new(""), BTreeMap::<String, String>::new());
        let lines: Vec<Vec<&str>> = person.lines().skip(1).map(|line| line.split('\t').collect()).collect();
        for line in lines.iter().filter(|line| line.len() == 2) {
            let path = if line[0] == "-" { "MEMORY.md".to_owned() } else { format!("memory/{}.md", line[0]) };
            files.entry(path).or_default().push_str(&format!("- {}\n", line[1]));
        }
        files.iter().for_each(|(path, text)| team.write(path, text));
        let mut searcher = if with == With::Keywords { Searcher::new(team.view("owner")) } else { embedded(&team) };
        for line in lines.iter().filter(|line| line[0] == "?") {
            let hits = search(&mut searcher, line[1], with, 5);
            let first = hits.first().map_or("", |hit| &hit.snippet);
            (right, asked) = (right + usize::from(first.contains(line[2])), asked + 1);
            if !first.contains(line[2]) {
                println!("  {with:?}: {} wanted {:?}, and got {first:?}", line[1], line[2]);
            }
        }
    }
    println!("{name} with {with:?}: {right} of {asked}");
    (right, asked)
}

#[test]
#[ignore = "downloads the models"]
fn model_the_present_fact_or_the_right_day_comes_first_nine_times_in_ten() {
    for name in ["changes-tuning.tsv", "changes-blind.tsv"] {
        changed_facts(name, With::Reranker);
    }
    let [_, _, (right, asked)] =
        [With::Keywords, With::Embeddings, With::Reranker].map(|with| changed_facts("changes.tsv", with));
    assert!(asked == 40 && right >= 36, "{right} of {asked}");
}

/// Questions whose evidence is in the first five files, those whose evidence is in the first five hits, and all.
fn locomo(sample: &Value) -> [usize; 3] {
    let (team, talk, mut places) = (Team::new(""), &sample["conversation"], BTreeMap::new());
    for (name, turns) in talk.as_object().unwrap().iter().filter_map(|(name, turns)| Some((name, turns.as_array()?))) {
        let day = talk[format!("{name}_date_time")].as_str().unwrap().split_once(" on ").unwrap().1;
        let path = format!("memory/{}.md", Date::strptime("%d %B, %Y", day).unwrap());
        let path = if team.path(&path).exists() { path.replace(".md", &format!("-{name}.md")) } else { path };
        let said = |turn: &Value, field| guildhall_text::one_line(turn[field].as_str().unwrap());
        team.write(
            &path,
            turns.iter().map(|it| format!("- {}: {}\n", said(it, "speaker"), said(it, "text"))).collect::<String>(),
        );
        places.extend(turns.iter().zip(1_u32..).map(|(turn, line)| (said(turn, "dia_id"), (path.clone(), line))));
    }
    let (mut searcher, mut counts) = (embedded(&team), [0; 3]);
    for case in sample["qa"].as_array().unwrap() {
        let evidence: Vec<_> =
            case["evidence"].as_array().unwrap().iter().filter_map(|id| places.get(id.as_str()?)).collect();
        let hits = search(&mut searcher, case["question"].as_str().unwrap(), With::Reranker, 50);
        let mut files: Vec<&String> = Vec::new();
        hits.iter().for_each(|hit| files.extend((!files.contains(&&hit.path)).then_some(&hit.path)));
        let covers = |hit: &Hit| {
            evidence.iter().any(|(path, line)| hit.path == *path && (hit.start_line..=hit.end_line).contains(line))
        };
        let by_file = files.iter().take(5).any(|file| evidence.iter().any(|(path, _)| path == *file));
        let found = [by_file, hits.iter().take(5).any(covers), !evidence.is_empty()];
        counts.iter_mut().zip(found).for_each(|(count, found)| *count += usize::from(found));
    }
    counts
}

#[test]
#[ignore = "reads LoCoMo in GUILDHALL_SHARED, and downloads the models"]
fn shared_model_locomo_is_recalled_by_file_and_by_passage() {
    let samples: Vec<Value> =
        serde_json::from_slice(&std::fs::read(shared("cases/locomo/five-conversations.json")).unwrap()).unwrap();
    let recall = |name: &str, counts: &[[usize; 3]]| {
        let [by_file, by_hit, asked] = [0, 1, 2].map(|at| counts.iter().map(|counts| counts[at]).sum::<usize>() as f64);
        println!("{name}, {asked} questions: {:.3} by file, {:.3} by passage", by_file / asked, by_hit / asked);
        (by_file / asked, by_hit / asked)
    };
    let all: Vec<_> = samples.iter().map(locomo).collect();
    recall("tuned on", &all[..3]);
    recall("held out", &all[3..]);
    let (by_file, by_hit) = recall("all", &all);
    assert!(by_file >= 0.95 && by_hit >= 0.85);
}
