//! `guildhall score`, and the scorer over gRPC.

use guildhall_proto::scorer::ScoreRequest;
use guildhall_proto::scorer::scorer_service_client::ScorerServiceClient;
use guildhall_tests::{Site, Stack, json};

const ENGLISH: &str = include_str!("../../data/article.en.md");
const KOREAN: &str = include_str!("../../data/article.ko.md");
const TODAY: &str = "--today=2026-12-31";

#[tokio::test]
async fn a_file_is_scored_with_no_server_and_no_home() {
    let scored = Site::new().cli_with_input(&["score", "--json", TODAY], KOREAN).await;
    let report = scored.json();
    assert_eq!(scored.code, 0);
    assert_eq!(
        report.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["total", "grade", "verdict", "categories", "advice"]
    );
    assert_eq!([&report["total"], &report["grade"], &report["verdict"]], [&json!(85), &json!("B+"), &json!("review")]);
    assert_eq!(report["categories"]["citations"]["score"], 25);
    assert_eq!([&report["advice"][0]["category"], &report["advice"][0]["gain"]], [&json!("length"), &json!(4)]);
}

#[tokio::test]
async fn a_folder_gives_a_line_for_each_article_and_a_rejected_one_exits_1() {
    let site = Site::new();
    site.write("posts/a.md", ENGLISH);
    site.write("posts/deep/b.md", "Too short.");
    site.write("posts/notes.txt", "Not an article.");
    let scored = site.cli(&["score", "home/posts", "--json", TODAY]).await;
    let lines = scored.json_lines();
    let seen: Vec<_> = lines.iter().map(|line| json!([line["file"], line["verdict"]])).collect();
    assert_eq!(seen, [json!(["home/posts/a.md", "review"]), json!(["home/posts/deep/b.md", "reject"])]);
    assert_eq!(scored.code, 1);
}

#[tokio::test]
async fn a_file_that_cannot_be_scored_is_named_and_the_others_still_are() {
    let site = Site::new();
    site.write("good.md", ENGLISH);
    site.write("legacy.md", b"\xc7\xd1\xb1\xdb");
    site.write("huge.md", "a".repeat(2 * 1024 * 1024 + 1));
    let scored = site.cli(&["score", "home/legacy.md", "home/huge.md", "home/none.md", "home/good.md", TODAY]).await;
    assert_eq!(scored.code, 2);
    assert!(scored.stdout.contains("GEO score 85/100"));
    for cause in
        ["legacy.md is not UTF-8", "huge.md: the article is over the limit of 2 MiB", "can't read home/none.md"]
    {
        assert!(scored.stderr.contains(cause), "{}", scored.stderr);
    }
}

#[tokio::test]
async fn fix_mends_a_file_in_place_and_standard_input_to_standard_output() {
    let site = Site::new();
    let sound = format!("\u{feff}{}", ENGLISH.replace('\n', "\r\n"));
    let faulty = sound.replace("## Know", "##Know");
    site.write("a.md", &faulty);
    assert!(site.cli(&["score", "home/a.md"]).await.stdout.contains("1 mechanical fault(s), from line 19"));
    let fixed = site.cli(&["score", "--fix", "home/a.md", TODAY]).await;
    assert_eq!(site.read("a.md"), sound);
    assert!(fixed.stderr.contains("a.md:19: put a space") && fixed.stdout.contains("85/100"));
    assert_eq!(site.cli_with_input(&["score", "--fix", "-", TODAY], &faulty).await.stdout, sound);
}

#[tokio::test]
async fn the_service_follows_the_rubric_file_and_outlasts_a_faulty_edit() {
    let stack = Stack::with(json!({"agents": {"list": [{"id": "ada"}]}})).start().await;
    let verdict = async || {
        let request = ScoreRequest { text: ENGLISH.into(), today: "2026-12-31".into() };
        ScorerServiceClient::new(stack.channel("scorer")).score(request).await.unwrap().into_inner().verdict
    };
    assert_eq!(verdict().await, "review");
    stack.write("rubric.json5", "{ verdicts: { fastTrack: 85 } }");
    assert_eq!(verdict().await, "fast_track");
    stack.write("rubric.json5", "{ verdicts: { fastTrak: 99 } }");
    assert_eq!(verdict().await, "fast_track");
    assert!(stack.cli_with_input(&["score"], ENGLISH).await.stderr.contains("fastTrak"));
}
