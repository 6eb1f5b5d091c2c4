use std::fs;

use guildhall_proto::memory::{GetStatusResponse, Hit};
use jiff::civil::{Date, date};
use unicode_normalization::UnicodeNormalization;

use super::collection::Collection;
use super::index::Index;
use super::question::Question;
use super::rank::{Query, rank};
use crate::View;
use crate::embed::QueryEmbedding;
use crate::testing::Team;

/// It is Wednesday.
pub const TODAY: Date = date(2027, 1, 6);

/// An audience's indexes, kept open from one search to the next as the service keeps them.
pub struct Searcher {
    view: View,
    pub indexes: Vec<Index>,
}

impl Searcher {
    pub fn new(view: View) -> Self {
        let dir = view.home.data().join("memory/ada");
        let indexes =
            Collection::all(&view).into_iter().map(|collection| Index::new(dir.join(collection.name))).collect();
        let mut searcher = Self { view, indexes };
        searcher.refresh();
        searcher
    }

    fn refresh(&mut self) {
        for (index, collection) in self.indexes.iter_mut().zip(Collection::all(&self.view)) {
            index.refresh(&self.view, &collection).unwrap();
        }
    }

    pub fn rank(&mut self, words: &str, meaning: Option<&QueryEmbedding>) -> Vec<Hit> {
        self.refresh();
        let question = &Question::new(words, TODAY, None);
        self.ask(Query { question, meaning, reranker: None, within: None, max_results: 5, min_score: 0.0 })
    }

    pub fn ask(&mut self, query: Query) -> Vec<Hit> {
        rank(&mut self.indexes.iter_mut().collect::<Vec<_>>(), query).unwrap()
    }

    fn paths(&mut self, words: &str) -> Vec<String> {
        self.rank(words, None).into_iter().map(|hit| hit.path).collect()
    }
}

#[test]
fn finds_cjk_words_with_endings_attached_in_either_normal_form() {
    let team = Team::new("");
    let notes = [
        ("회의록을 저장했다", "회의록"),
        ("배포는 금요일이다", "배포"),
        ("돈을 아꼈다", "돈이"),
        ("Discord에서 만났다", "discord"),
        ("データベースの移行が終わった", "データベース"),
        ("我的猫喜欢睡觉", "猫"),
        ("The invoices were approved", "approving an ＩＮＶＯＩＣＥ"),
    ];
    for form in [|text: &str| text.to_owned(), |text: &str| text.nfd().collect()] {
        for (number, (note, _)) in notes.iter().enumerate() {
            team.write(&format!("memory/{number}.md"), form(note));
        }
        let mut searcher = Searcher::new(team.view("owner"));
        for (number, (_, query)) in notes.iter().enumerate() {
            for query in [(*query).to_owned(), query.nfd().collect()] {
                assert_eq!(searcher.paths(&query), [format!("memory/{number}.md")], "{query}");
            }
        }
    }
}

#[test]
fn follows_an_edit_of_the_same_size_and_a_removal() {
    let team = Team::new("");
    team.write("memory/keep.md", "other");
    team.write("MEMORY.md", "apples");
    let mut searcher = Searcher::new(team.view("owner"));
    team.write("MEMORY.md", "lemons");
    assert_eq!((searcher.paths("lemons").len(), searcher.paths("apples").len()), (1, 0));
    fs::remove_file(team.path("MEMORY.md")).unwrap();
    assert!(searcher.paths("lemons").is_empty());
}

#[test]
fn an_archived_log_is_found_below_its_like() {
    let team = Team::new("");
    team.write("memory/2026-01-01.md", "the launch moved");
    team.write("memory/archive/2020-01-01.md", "the launch moved");
    let hits = Searcher::new(team.view("owner")).rank("launch", None);
    assert_eq!([&hits[0].path, &hits[1].path], ["memory/2026-01-01.md", "memory/archive/2020-01-01.md"]);
    assert!(hits[0].score > hits[1].score);
}

#[test]
fn an_audience_with_no_notes_gets_no_folder() {
    let team = Team::new("");
    team.write("MEMORY.md", "private");
    assert!(Searcher::new(team.view("person:api:kim")).paths("private").is_empty());
    assert!(!team.home.data().exists() && !team.path("audiences").exists());
}

#[test]
fn a_score_does_not_depend_on_another_audiences_notes() {
    let team = Team::new("");
    team.write("GROUP_MEMORY.md", "the merger is public");
    let before = Searcher::new(team.view("person:api:kim")).rank("merger acme", None);
    team.write("MEMORY.md", "the merger is with acme");
    assert_eq!(Searcher::new(team.view("owner")).paths("merger acme"), ["MEMORY.md", "GROUP_MEMORY.md"]);
    assert_eq!(Searcher::new(team.view("person:api:kim")).rank("merger acme", None), before);
}

#[test]
fn searching_the_whole_workspace_leaves_out_other_audiences() {
    let team = Team::new("memory: { extraPaths: ['.'] }");
    team.write("drafts/plan.md", "secret");
    team.write("audiences/person.api.kim/MEMORY.md", "secret");
    assert_eq!(Searcher::new(team.view("owner")).paths("secret"), ["drafts/plan.md"]);
    assert_eq!(Searcher::new(team.view("person:api:kim")).paths("secret"), ["MEMORY.md"]);
}

#[test]
fn an_index_damaged_in_any_file_while_open_is_rebuilt() {
    let team = Team::new("");
    team.write("MEMORY.md", "the launch moved");
    let mut searcher = Searcher::new(team.view("owner"));
    let dir = team.home.data().join("memory/ada/owner/keywords");
    for ending in [".idx", ".term", ".store", ".fast", "meta.json"] {
        for flip in [true, false] {
            let mut files = fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path());
            let file = files.find(|path| path.to_string_lossy().ends_with(ending)).unwrap();
            let mut bytes = fs::read(&file).unwrap();
            bytes[0] ^= 0xff;
            let damaged = team.path(".damaged");
            fs::write(&damaged, if flip { &bytes[..] } else { &[] }).unwrap();
            fs::rename(damaged, file).unwrap();
            assert_eq!(searcher.paths("launch"), ["MEMORY.md"], "{ending}");
        }
    }
    fs::remove_dir_all(team.home.data()).unwrap();
    assert_eq!(searcher.paths("launch"), ["MEMORY.md"]);
    assert!(dir.exists());
}

#[test]
fn files_that_cannot_be_read_are_named_and_the_rest_are_found() {
    let team = Team::new("");
    team.write("memory/good.md", "launch");
    team.write("memory/huge.md", "launch ".repeat(400_000));
    team.write("memory/binary.md", b"launch\0");
    team.write("memory/cp949.md", b"launch \xb1\xd4");
    std::os::unix::fs::symlink("good.md", team.path("memory/link.md")).unwrap();
    let mut searcher = Searcher::new(team.view("owner"));
    assert_eq!(searcher.paths("launch"), ["memory/good.md"]);
    let mut status = GetStatusResponse::default();
    searcher.indexes[0].describe(None, &mut status);
    assert_eq!((status.files, status.skipped.len()), (1, 4));
    for (skipped, why) in status.skipped.iter().zip(["binary", "not UTF-8", "2 MiB", "link"]) {
        assert!(skipped.reason.contains(why), "{skipped:?}");
    }
}

#[test]
fn only_changed_passages_are_embedded_again_even_after_a_restart() {
    let team = Team::new("");
    team.write("MEMORY.md", "# One\nfirst\n# Two\nsecond\n");
    let mut searcher = Searcher::new(team.view("owner"));
    let vector = |text: &str| if text.contains("second") { vec![0.0, 1.0] } else { vec![1.0, 0.0] };
    let passages = searcher.indexes[0].unembedded("m", 10).unwrap();
    let vectors: Vec<_> = passages.iter().map(|(digest, text)| (*digest, vector(text))).collect();
    searcher.indexes[0].add_vectors("m", &vectors).unwrap();

    team.write("MEMORY.md", "# Zero\nnew\n# One\nfirst\n# Two\nsecond\n");
    let mut searcher = Searcher::new(team.view("owner"));
    let texts: Vec<_> = searcher.indexes[0].unembedded("m", 10).unwrap().into_iter().map(|it| it.1).collect();
    assert_eq!(texts, ["# Zero\nnew"]);
    let meaning = QueryEmbedding { model: "m".to_owned(), vector: vec![0.1, 0.9], nameless: None, unrelated: 0.15 };
    let hits = searcher.rank("nothing alike", Some(&meaning));
    assert_eq!(hits.iter().map(|hit| (hit.start_line, hit.end_line)).collect::<Vec<_>>(), [(5, 6)]);
    assert_eq!(searcher.indexes[0].lacking("another model"), 3);
}
