//! Whether a skill can run, and how an agent finds one among many.

use std::os::unix::fs::PermissionsExt;

use guildhall_tests::{Stack, Value, eventually, json};

use super::{call, prompt};

async fn listed(stack: &Stack, agent: &str) -> (String, String) {
    let skill = stack.cli(&["skills", "list", "--json", "--agent", agent]).await.ok().json()["skills"][0].clone();
    (skill["state"].as_str().unwrap().to_owned(), skill["problem"].as_str().unwrap_or_default().to_owned())
}

async fn has_sandbox(stack: &Stack) -> bool {
    !stack.cli(&["tools", "ada", "--json"]).await.json()["problems"].to_string().contains("exec:")
}

#[tokio::test]
async fn a_program_counts_only_if_the_sandbox_has_it() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("bin/tidectl");
    std::fs::create_dir(folder.path().join("bin")).unwrap();
    std::fs::write(&program, "#!/bin/sh\n").unwrap();
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    let with_folder = json!({ "allow": ["exec"], "exec": { "readPaths": [folder.path()] } });
    let agents = json!([{ "id": "ada", "tools": { "allow": ["exec"] } }, { "id": "bob", "tools": with_folder }]);
    let stack = Stack::with(json!({ "agents": { "list": agents }, "skills": { "load": { "extraDirs": ["skills"] } } }))
        .env("PATH", &format!("{}/bin:{}", folder.path().display(), std::env::var("PATH").unwrap()))
        .file(
            "skills/tides/SKILL.md",
            "---\ndescription: Tells tides\nmetadata: {openclaw: {requires: {bins: [tidectl]}}}\n---\n",
        )
        .split()
        .start()
        .await;
    // A turn does not wait long for the sandbox's first answer.
    eventually("the skill to be gated", async || !prompt(&stack, "owner", "").await.contains("Tells tides")).await;
    let (state, problem) = listed(&stack, "ada").await;
    assert!(state == "gated" && problem.contains("tidectl") && problem.contains("readPaths"), "{problem}");
    if has_sandbox(&stack).await {
        assert_eq!(listed(&stack, "bob").await, ("ready".to_owned(), String::new()));
        stack.say("bob", "hello").await;
        assert!(stack.model.last_request().system.contains("Tells tides"));
    }
}

#[tokio::test]
async fn each_lack_is_named_with_a_remedy_that_removes_it() {
    let script = "import json, os\nimport no_such_module\nget('https://api.tides.test', os.environ['TIDES_API_KEY'])\n";
    let stack = Stack::with(json!({ "agents": { "list": [{ "id": "ada" }] } }))
        .env("TIDES_API_KEY", "key-of-the-tides")
        .file("workspaces/ada/skills/tides/skill.md", "# Tides\n\nTells tides. Run `python3 {baseDir}/run.py`.\n")
        .file("workspaces/ada/skills/tides/run.py", script)
        .start()
        .await;
    let (state, problem) = listed(&stack, "ada").await;
    assert_eq!(state, "lacking");
    let remedies = [
        "tools.alsoAllow",
        "registries to true",
        "`pip install no-such-module`",
        "env.TIDES_API_KEY",
        "calls api.tides.test",
    ];
    assert!(remedies.iter().all(|remedy| problem.contains(remedy)) && !problem.contains("json"), "{problem}");
    assert!(prompt(&stack, "owner", "").await.contains("tides (skills/tides/skill.md): Tides: Tells tides."));

    let entry = json!({ "env": { "TIDES_API_KEY": "${TIDES_API_KEY}" }, "hosts": ["*.tides.test"] });
    let patch = json!({ "tools": { "alsoAllow": ["exec"] }, "skills": { "entries": { "tides": entry } } });
    stack.cli(&["config", "patch", "--yes", &patch.to_string()]).await.ok();
    stack.write("workspaces/ada/skills/tides/no_such_module.py", "");
    stack.cli(&["skills", "trust", "tides"]).await.ok();
    if has_sandbox(&stack).await {
        assert_eq!(listed(&stack, "ada").await, ("ready".to_owned(), String::new()));
    }
    let read = call(&stack, None, "read", json!({ "path": "skills/tides/skill.md" })).await;
    assert!(read.contains("skills/tides/run.py") && read.contains("`skill: \"tides\"`"), "{read}");
    assert!(prompt(&stack, "owner", "/tides").await.contains("`skill: \"tides\"`"));
}

#[tokio::test]
async fn any_number_of_skills_can_be_found_within_the_budget() {
    let stack = Stack::with(json!({ "agents": { "list": [{ "id": "ada" }] } })).start().await;
    let about = "Handles one kind of request, and says at length when to use it. ".repeat(4);
    let add = |name: String, about: &str| {
        stack.write(
            &format!("workspaces/ada/skills/{name}/SKILL.md"),
            format!("---\ndescription: {about}\n---\nSteps."),
        );
    };
    (0..80).for_each(|number| add(format!("request-{number}"), &about));
    let few = prompt(&stack, "owner", "").await;
    assert!(few.chars().count() <= 18_000 && few.matches("/SKILL.md): Handles one kind").count() == 80);

    (80..1500).for_each(|number| add(format!("request-{number}"), &about));
    add("zoning".into(), "Converts invoices to spreadsheets. 세금계산서를 정리한다.");
    let many = prompt(&stack, "owner", "").await;
    assert!(many.chars().count() <= 18_000 && many.contains("1501 skills") && !many.contains("zoning"));
    for message in ["please convert this invoice", "세금계산서 좀 봐 줘"] {
        assert!(prompt(&stack, "owner", message).await.contains("skills/zoning/SKILL.md"), "{message}");
    }
    let found = call(&stack, Some("kim"), "memory_search", json!({ "query": "skills: request for an invoice" })).await;
    assert!(found.starts_with("skills/zoning/SKILL.md"), "{found}");
    let all = stack.cli(&["skills", "list", "--json"]).await.ok().json();
    assert_eq!(
        all["skills"].as_array().map(|all| all.iter().filter(|it| it["problem"] == Value::Null).count()),
        Some(1501)
    );
}
