//! Cases, `workflow check`, and their part in the gate.

use guildhall_tests::{Value, eventually, json};

use super::desk::*;
use super::support::*;

/// Each case that did not pass, with its verdict.
fn not_passed(check: &Value) -> Vec<String> {
    let cases = check["cases"].as_array().unwrap().iter().filter(|case| case["verdict"] != "passed");
    cases.map(|case| format!("{} {}", case["name"].as_str().unwrap(), case["verdict"].as_str().unwrap())).collect()
}

async fn cases_line(desk: &Desk) -> Value {
    desk.report().await["versions"].as_array().unwrap().last().unwrap()["gate"]
        .as_array()
        .unwrap()
        .last()
        .unwrap()
        .clone()
}

#[tokio::test]
async fn the_briefs_ten_cases_pass_with_no_source_asked_and_a_worse_skill_is_caught_before_it_ships() {
    let desk = Desk::with_cases(false).await;
    let stack = &desk.stack;
    stack.write(FILE, stack.read(FILE).replace("days: 7", "days: 1"));
    let check = desk.workflow(&["check", "daily-brief", "--json"]).await.ok().json();
    assert_eq!((check["cases"].as_array().unwrap().len(), not_passed(&check)), (10, vec![]));
    assert!(desk.web.requests("/rss").is_empty() && desk.chat.posts().is_empty());
    assert!(stack.model.last_request().system.contains("2027-01-04"), "the agents' clock is the case's");
    assert_eq!(cases_line(&desk).await["measured"], "10 of 10");
    desk.go_live().await;

    let worse = stack.read(COLLECTING).replace("keep the earliest", "keep them all");
    let trial = format!("collect-events={}", stack.write("worse.md", &worse).display());
    let tried = desk.workflow(&["check", "daily-brief", "--skill", &trial]).await;
    assert!(
        tried.code == 1 && tried.stdout.contains("REGRESSED") && tried.stdout.contains("9 of 10 cases passed"),
        "{tried:?}"
    );
    assert!(desk.report().await["shadow"].is_null(), "a trial makes no version");

    // Nobody checks it this time. Its first shadow run does, and its one good day is not enough.
    stack.write(COLLECTING, worse);
    let live = desk.report().await["live"].clone();
    desk.day(1, 2).await;
    desk.chat
        .wait_post(|post| post.text.contains("fails the case") && post.text.contains("05-one-event-two-sources"))
        .await;
    eventually("the check to end", async || cases_line(&desk).await["measured"] == "9 of 10").await;
    desk.day(2, 2).await;
    assert_eq!(desk.report().await["live"], live);
    let refused = desk.workflow(&["promote", "daily-brief"]).await;
    assert!(refused.code == 1 && refused.stderr.contains("gate: cases is 9 of 10"), "{refused:?}");
    let check = desk.workflow(&["check", "daily-brief", "--json"]).await.json();
    assert_eq!(not_passed(&check), ["05-one-event-two-sources regressed"]);
}

#[tokio::test]
async fn a_run_or_its_correction_becomes_a_case_that_outlives_its_sources() {
    let desk = Desk::open(false).await;
    let stack = &desk.stack;
    let id = desk.day(1, 1).await[0]["id"].as_str().unwrap().to_owned();
    let added = desk.workflow(&["case", &id, "--name", "first", "--json"]).await.ok().json();
    assert_eq!(added["path"], "workflows/daily-brief/cases/first.json");
    assert_eq!(desk.workflow(&["case", &id, "--name", "first"]).await.code, 1, "no case is written over");

    let output = desk.workflow(&["show", &id, "--output"]).await.ok().stdout;
    let corrected = stack.write("corrected.json", output.replace("It moves the index.", "Briefly."));
    desk.workflow(&["correct", &id, corrected.to_str().unwrap()]).await.ok();
    desk.workflow(&["case", &id, "--name", "corrected"]).await.ok();
    stack.write(FILE, stack.read(FILE).replace("연합뉴스", "another wire"));
    set_clock(stack, "2027-01-01T23:00:00+09:00").await;
    let check = desk.workflow(&["check", "daily-brief", "--json"]).await;
    assert_eq!((check.code, not_passed(&check.json())), (1, vec!["corrected failed".to_owned()]));
    assert_eq!(check.json()["cases"][0]["result"]["differences"], json!(["its post says \"It moves the index.\""]));

    let skill = "workspaces/editor/skills/write-brief/SKILL.md";
    stack.write(skill, stack.read(skill) + "\nBe brief.\n");
    let check = desk.workflow(&["check", "daily-brief", "--json"]).await.ok().json();
    assert_eq!((&check["cases"][1]["result"]["rewordedFields"], desk.web.requests("/rss").len()), (&json!(1), 1));

    stack.write("workflows/daily-brief/cases/typo.json5", "{time: '2027-01-01T00:00:00Z', expect: {say: []}}");
    let refused = desk.workflow(&["check", "daily-brief"]).await;
    assert!(refused.stderr.contains("cases/typo.json5: expect.say: unknown field"), "{refused:?}");
    assert_eq!(cases_line(&desk).await["passed"], false, "a new case must be checked too");
}

#[tokio::test]
async fn a_check_tries_another_model_beside_the_present_one() {
    let desk = Desk::with_cases(false).await;
    let tried =
        desk.workflow(&["check", "daily-brief", "01-source-down", "--model", "fake/cheap", "--json"]).await.ok().json();
    let mut models: Vec<String> =
        requests_of(&desk.stack, "You are the Editor").into_iter().map(|it| it.model).collect();
    models.retain(|model| model != "cheap");
    assert_eq!((models.len(), desk.stack.model.requests().len()), (1, 4));
    assert!(
        tried["cases"][0]["baseline"]["usd"].as_f64().unwrap() > 0.0 && tried["cases"][0]["result"]["valid"] == true,
        "{tried:#}"
    );
    assert_eq!(cases_line(&desk).await["passed"], false, "a trial does not count");
}
