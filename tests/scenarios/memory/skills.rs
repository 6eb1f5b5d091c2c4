use guildhall_tests::{Stack, Value, json};

use super::{call, prompt};

const SKILL_FILE: &str = "workspaces/ada/skills/report/SKILL.md";
const SCRIPT_FILE: &str = "workspaces/ada/skills/report/scripts/count.sh";
const SKILL: &str = "---\nname: report\ndescription: Writes the weekly report\ntriggers: [보고서]\n---\n\
                     Run sh {baseDir}/scripts/count.sh first.\n";

async fn start() -> Stack {
    let agent = json!({ "id": "ada", "tools": { "allow": ["read", "write", "exec", "skill_propose"] } });
    let builder = Stack::with(json!({ "agents": { "list": [agent] } }));
    builder.file(SKILL_FILE, SKILL).file(SCRIPT_FILE, "echo $((6 * 7)) items").start().await
}

async fn skill(stack: &Stack) -> Value {
    stack.cli(&["skills", "show", "report", "--json"]).await.ok().json()
}

/// Returns the proposal's id.
async fn propose(stack: &Stack, name: &str, content: &str) -> String {
    let told =
        call(stack, Some("kim"), "skill_propose", json!({ "name": name, "content": content, "reason": "clearer" }))
            .await;
    let id = workshop(stack, &["list"]).await["proposals"][0]["id"].as_str().expect(&told).to_owned();
    assert!(told.contains(&id));
    id
}

async fn workshop(stack: &Stack, arguments: &[&str]) -> Value {
    stack.cli(&[&["skills", "workshop", "--json"], arguments].concat()).await.ok().json()
}

#[tokio::test]
async fn the_prompt_names_a_skill_and_a_trigger_word_loads_it() {
    let stack = start().await;
    let step = format!("Run sh {} first.", stack.path(SCRIPT_FILE).display());
    stack.say_as("kim", "ada", "hello").await;
    let request = stack.model.last_request();
    assert!(request.system.contains("Writes the weekly report") && !request.contains("count.sh"));

    for message in ["보고서를 써 줘", "/report now"] {
        stack.say_as("kim", "ada", message).await;
        assert!(stack.model.last_request().system.contains(&step), "{message}");
    }
    assert!(call(&stack, Some("kim"), "read", json!({ "path": "skills/report/SKILL.md" })).await.contains(&step));
}

#[tokio::test]
async fn a_broken_or_gated_skill_is_reported_and_the_others_still_load() {
    let stack = start().await;
    stack.write("workspaces/ada/skills/torn/SKILL.md", "---\nname: [\n---\n");
    let gated = "---\ndescription: Needs a program\nmetadata: {openclaw: {requires: {bins: [no-such-program]}}}\n---\n";
    stack.write("workspaces/ada/skills/gated/SKILL.md", gated);

    let listed = stack.cli(&["skills", "list", "--json"]).await;
    let skills = listed.json()["skills"].clone();
    assert_eq!(
        (listed.code, [0, 1, 2].map(|at| skills[at]["state"].clone())),
        (1, ["gated", "ready", "broken"].map(Value::from))
    );
    assert!(skills[0]["problem"].as_str().unwrap().contains("no-such-program"));
    let prompt = prompt(&stack, "owner", "").await;
    assert!(prompt.contains("weekly report") && !prompt.contains("Needs a program") && !prompt.contains("torn"));
}

#[tokio::test]
async fn a_skills_script_runs_unasked_only_at_the_version_that_was_installed() {
    let stack = start().await;
    let run = json!({ "command": format!("sh {}", stack.path(SCRIPT_FILE).display()) });
    let installed = skill(&stack).await;
    let told = call(&stack, Some("kim"), "exec", run.clone()).await;
    assert!(told.contains("42 items"), "{told}");

    stack.write(SCRIPT_FILE, "echo $((6 * 9)) items");
    let changed = skill(&stack).await;
    assert!(changed["version"] != installed["version"] && changed["trusted"] == false);
    let told = call(&stack, Some("kim"), "exec", run.clone()).await;
    assert!(told.contains("approval") && !told.contains("54 items"), "{told}");

    stack.cli(&["skills", "trust", "report"]).await.ok();
    assert!(call(&stack, Some("mina"), "exec", run).await.contains("54 items"));
}

#[tokio::test]
async fn a_proposal_changes_nothing_until_a_person_applies_it_once() {
    let stack = start().await;
    let better = format!("{SKILL}Then check the totals.\n");
    call(&stack, None, "write", json!({ "path": "skills/report/SKILL.md", "content": better })).await;
    let id = propose(&stack, "report", &better).await;
    assert_eq!(stack.read(SKILL_FILE), SKILL);

    stack.kill("up");
    stack.spawn("up").await;
    let inspected = workshop(&stack, &["inspect", &id]).await;
    assert!(inspected["diff"].as_str().unwrap().contains("\n+Then check the totals."));
    assert_eq!(inspected["audience"], "person:api:kim");
    assert_eq!(workshop(&stack, &["apply", &id]).await["skill"]["trusted"], true);
    assert_eq!(stack.read(SKILL_FILE), better);
    assert_eq!(stack.cli(&["skills", "workshop", "apply", &id]).await.code, 1);
    assert_eq!(workshop(&stack, &["list"]).await["proposals"], json!([]));
}

#[tokio::test]
async fn a_proposal_whose_skill_has_changed_is_stale() {
    let stack = start().await;
    let id = propose(&stack, "report", &format!("{SKILL}More.\n")).await;
    stack.write(SCRIPT_FILE, "echo edited");

    assert_eq!(workshop(&stack, &["list"]).await["proposals"][0]["state"], "stale");
    let refused = stack.cli(&["skills", "workshop", "apply", &id]).await;
    assert!(refused.code == 1 && refused.stderr.contains("stale"), "{refused:?}");
    assert_eq!(stack.read(SKILL_FILE), SKILL);
    workshop(&stack, &["reject", &id]).await;
    assert_eq!(workshop(&stack, &["list", "--all"]).await["proposals"][0]["state"], "rejected");
}

#[tokio::test]
async fn a_new_skill_can_be_proposed_and_a_bad_one_is_refused_with_the_reason() {
    let stack = start().await;
    let content = "---\ndescription: Triages bugs\n---\nSteps.\n";
    for (name, content, reason) in [
        ("../SOUL", content, "lower-case letters"),
        ("triage", "Steps.", "no frontmatter"),
        ("triage", "---\ndescription: d\n---\nSteps.\u{e0041}", "invisible"),
    ] {
        let told = call(&stack, Some("kim"), "skill_propose", json!({ "name": name, "content": content })).await;
        assert!(told.contains(reason), "{told}");
    }
    let id = propose(&stack, "triage", content).await;
    workshop(&stack, &["apply", &id]).await;
    assert!(prompt(&stack, "room:discord:2001", "").await.contains("triage (skills/triage/SKILL.md): Triages bugs"));
}
