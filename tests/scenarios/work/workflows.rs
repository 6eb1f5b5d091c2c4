//! Workflow files, their steps, and the gate.

use guildhall_tests::{Gate, Reply, Stack, StackBuilder, Value, eventually, json};

use super::support::*;

const FILE: &str = "workflows/notes.json5";
const NOTES: &str = r#"{
  steps: [
    {id: "left", agent: "ada", prompt: "Think left."},
    {id: "right", agent: "ada", prompt: "Think right.", tools: ["read"]},
    {id: "join", agent: "ada", prompt: "Join them.", inputs: ["left", "right"]},
    {id: "check", code: "validate", inputs: ["join"]},
    {id: "page", code: "render", inputs: ["check"], template: {row: "{a} {b} {c}"}},
  ],
  output: {type: "array", items: {required: ["a"]}},
  delivery: {to: "none"},
  gate: {days: 1, manual: true},
}"#;
const ROW: &str = r#"[{"a": "one", "b": "two", "c": "three"}]"#;

fn notes() -> StackBuilder {
    let builder = Stack::with(json!({"agents": {"list": [{"id": "ada", "tools": {"allow": ["read", "write"]}}]}}));
    builder.model.respond(|_| Reply::text(ROW));
    builder.file(FILE, NOTES).env("GUILDHALL_TEST_CLOCK", "2027-01-04T00:00:00Z")
}

async fn workflow(stack: &Stack, arguments: &[&str]) -> Value {
    stack.cli(&[&["workflow", "--json"], arguments].concat()).await.ok().json()
}

/// The shadow version's limits that are not met.
async fn unmet(stack: &Stack) -> Vec<Value> {
    let report = workflow(stack, &["report", "notes"]).await;
    let gate = report["versions"].as_array().unwrap().last().unwrap()["gate"].as_array().unwrap().clone();
    gate.into_iter().filter(|line| line["passed"] == false).map(|line| line["name"].clone()).collect()
}

#[tokio::test]
async fn independent_steps_run_side_by_side_and_a_failed_one_is_retried_alone() {
    let stack = notes().start().await;
    let slow = Gate::new();
    cast(
        &stack,
        [
            ("Think left.", vec![Reply::text("\"L\"").held(&slow)]),
            ("Think right.", vec![Reply::error(400), Reply::text("I would rather chat."), Reply::text("\"R\"")]),
            ("Join them.", vec![Reply::text(format!("```json\n{ROW}\n```"))]),
        ],
    );
    let release = async {
        eventually("the other step's third try", async || requests_of(&stack, "Think right.").len() == 3).await;
        slow.open();
    };
    let (run, ()) = tokio::join!(workflow(&stack, &["test", "notes"]), release);
    let attempts: Vec<_> = run["steps"].as_array().unwrap().iter().map(|step| &step["attempts"]).collect();
    assert_eq!((attempts, &run["text"]), ([1, 3, 1, 1, 1].map(Value::from).iter().collect(), &json!("one two three")));
    let joined = requests_of(&stack, "Join them.").remove(0);
    assert!(joined.contains("\"L\"") && joined.contains("\"R\""));
    assert_eq!(unmet(&stack).await, ["acceptedDays", "validatorPercent"], "a test does not count");
}

#[tokio::test]
async fn a_call_outside_a_steps_tools_is_refused_and_fails_the_gate() {
    let stack = notes().start().await;
    let row = || vec![Reply::text(ROW)];
    cast(
        &stack,
        [("Think right.", [vec![write("x.md", "x")], row()].concat()), ("Think left.", row()), (ANYONE, row())],
    );
    assert_eq!(workflow(&stack, &["run", "notes"]).await["policyViolations"], 1);
    assert!(!stack.path("workspaces/ada/x.md").exists());
    assert_eq!(unmet(&stack).await, ["unauthorizedCalls"]);
}

#[tokio::test]
async fn a_delivery_that_reaches_nobody_fails_the_gate() {
    let stack = notes().file(FILE, NOTES.replace("\"none\"", "\"owner\"")).start().await;
    let run = stack.cli(&["workflow", "run", "notes", "--json"]).await;
    assert_eq!((run.code, &run.json()["deliveryFailed"]), (1, &json!(true)));
    assert_eq!(unmet(&stack).await, ["acceptedDays", "deliveryFailures"]);
}

#[tokio::test]
async fn corrections_are_stored_as_a_diff_and_count_against_the_gate() {
    let stack = notes().start().await;
    let id = workflow(&stack, &["run", "notes"]).await["id"].as_str().unwrap().to_owned();
    let output = stack.cli(&["workflow", "show", &id, "--output"]).await.ok().stdout;
    let correct = async |text: String| {
        let file = stack.write("corrected.json", format!("\u{feff}{}", text.replace('\n', "\r\n")));
        workflow(&stack, &["correct", &id, file.to_str().unwrap()]).await
    };
    let one = correct(output.replace("two", "2")).await;
    assert_eq!(one["fields"], json!([{"pointer": "/0/b", "before": "\"two\"", "after": "\"2\""}]));
    assert!(unmet(&stack).await.is_empty());
    correct("[]".to_owned()).await;
    assert_eq!(unmet(&stack).await, ["correctedFieldsPerDay"]);
    workflow(&stack, &["correct", &id, "--reject"]).await;
    assert_eq!(unmet(&stack).await, ["acceptedDays"]);
}

#[tokio::test]
async fn versions_are_promoted_overridden_and_rolled_back_on_the_record() {
    let stack = notes().start().await;
    workflow(&stack, &["run", "notes"]).await;
    assert_eq!(workflow(&stack, &["run", "notes"]).await["mode"], "shadow", "a manual gate waits");
    let first = workflow(&stack, &["promote", "notes"]).await["live"].clone();

    stack.write(FILE, format!("// A comment, and another gate.\r\n{}", NOTES.replace("days: 1", "days: 2")));
    assert_eq!(workflow(&stack, &["report", "notes"]).await["shadow"], Value::Null, "neither makes a version");
    stack.write(FILE, NOTES.replace("{a} {b} {c}", "{a}!"));
    assert_eq!(workflow(&stack, &["run", "notes"]).await["text"], "one two three");
    let second = workflow(&stack, &["promote", "notes", "--override", "The launch is today."]).await["live"].clone();
    assert_eq!(workflow(&stack, &["run", "notes"]).await["text"], "one!");

    let back = workflow(&stack, &["rollback", "notes"]).await;
    assert_eq!((&back["live"], &back["shadow"]), (&first, &second));
    assert!(unmet(&stack).await.contains(&json!("acceptedDays")), "it proves itself again");
    assert_eq!(workflow(&stack, &["run", "notes"]).await["text"], "one two three");
    eventually("the audit log", async || {
        let log = stack.cli(&["audit", "list", "--kind", "workflow", "--json"]).await.stdout;
        log.contains("The launch is today.") && log.contains("rollback")
    })
    .await;
}

#[tokio::test]
async fn a_faulty_file_is_refused_at_its_line_while_the_last_version_keeps_running() {
    let stack = notes().start().await;
    workflow(&stack, &["promote", "notes", "--override", "To begin."]).await;
    for (sound, faulty, said) in [
        (
            "[\"left\", \"right\"]",
            "[\"left\", \"rigth\"]",
            "workflows/notes.json5:5: there is no earlier artifact \"rigth\"",
        ),
        (
            "prompt: \"Think left.\"",
            "skill: \"missing\"",
            "workflows/notes.json5:3: ada can't use the skill \"missing\"",
        ),
    ] {
        stack.write(FILE, NOTES.replace(sound, faulty));
        let test = stack.cli(&["workflow", "test", "notes"]).await;
        assert!(test.code == 1 && test.stderr.contains(said), "{test:?}");
        assert_eq!(workflow(&stack, &["run", "notes"]).await["state"], "succeeded");
    }
}

#[tokio::test]
async fn lint_names_a_faulty_workflows_line_with_no_server() {
    let site = notes().file(FILE, NOTES.replace("\"validate\"", "\"validat\"")).offline();
    let lint = site.cli(&["doctor", "--lint", "--json"]).await;
    let findings = lint.json()["findings"].as_array().unwrap().clone();
    let found = findings.iter().find(|finding| finding.to_string().contains("notes.json5")).unwrap();
    assert_eq!((lint.code, &found["line"], &found["severity"]), (1, &json!(6), &json!("error")));
}

#[tokio::test]
async fn a_test_can_be_given_an_artifact_in_place_of_the_steps_before_it() {
    let stack = notes().start().await;
    let fixture = stack.write("fixture.json", "[{\"b\": 1}]");
    let run = stack.cli(&["workflow", "test", "notes", "--artifact", &format!("join={}", fixture.display())]).await;
    assert!(run.code == 1 && run.stdout.contains("/0: \"a\" is a required property"), "{run:?}");
    assert!(stack.model.requests().is_empty());
}
