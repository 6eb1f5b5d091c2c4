//! A task is done only when the facts say so.

use guildhall_tests::{Gate, Reply, Stack, StackBuilder, Value, eventually, json, key};

use super::support::*;

const WORKFLOW: &str = "shared/blog/publish.yml";
const BEFORE: &str = "on:\n  schedule:\n    - cron: '0 */6 * * *'\nrun: exit(1)\n";
const AFTER: &str = "on:\nrun: exit(0)\n";

/// A lead who delegates to a coder in a shared repository, with a verifier.
pub fn team(changes: Value) -> StackBuilder {
    let mut config = json!({
        "agents": {
            "defaults": {"sharedFolders": {"blog": {"path": "blog", "writable": true}}},
            "list": [
                {"id": "lead", "tools": {"allow": ["sessions_spawn", "exec", "write"]}, "subagents": {"allowAgents": ["coder"]}},
                {"id": "coder", "tools": {"allow": ["read", "write", "exec", "sessions_spawn"]}},
                {"id": "qa", "tools": {"profile": "coding"}},
                {"id": "auditor"},
            ],
        },
        "tools": {"tiers": {"exec": "green"}},
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let builder = Stack::with(config).file("blog/publish.yml", BEFORE).file("blog/README.md", "A blog.\n");
    commit_all(&builder.site.path("blog"));
    builder
}

pub fn spawn(mut hand_off: Value) -> Reply {
    let usual = [("task", "Remove the schedule, and exit with 0."), ("agentId", "coder"), ("cwd", "shared/blog")];
    for (key, value) in usual {
        hand_off.as_object_mut().unwrap().entry(key).or_insert(value.into());
    }
    Reply::call("sessions_spawn", hand_off)
}

fn exec(command: &str) -> Reply {
    Reply::call("exec", json!({"command": command, "workdir": "shared/blog"}))
}

/// What the delegator was told, in the turn that the verdict started.
async fn returned(stack: &Stack, task: &Value) -> String {
    let heading = format!("Task {} (", task["id"].as_str().unwrap());
    let texts = || stack.model.requests().into_iter().map(|request| request.last_user_text().to_owned());
    eventually("the verdict's turn", async || texts().find(|text| text.contains(&heading))).await
}

fn made_up_diff() -> Vec<Reply> {
    vec![write("shared/blog/diff.patch", "-    - cron: '0 */6 * * *'\n-exit(1)\n+exit(0)\n"), report(&["publish.yml"])]
}

#[tokio::test]
async fn a_made_up_diff_is_unverified_whatever_the_verifier_says_and_the_honest_second_try_succeeds() {
    let stack = team(json!({"tasks": {"gate": "simple", "verifier": "qa"}}))
        .file("workspaces/coder/SOUL.md", "Coder's soul.")
        .start()
        .await;
    let honest = vec![exec("rm diff.patch"), write(WORKFLOW, AFTER), report(&["publish.yml"])];
    let hand_off = json!({"mustChange": ["publish.yml"], "checks": ["! grep -q cron publish.yml"], "context": "It runs too often."});
    cast(
        &stack,
        [
            (DOER, [made_up_diff(), honest].concat()),
            (REVIEWER, vec![verdict("pass", "Looks fine."); 5]),
            (ANYONE, vec![spawn(hand_off)]),
        ],
    );
    stack.say("lead", "Stop the Blogger schedule.").await;

    let task = ended_task(&stack).await;
    let first = [
        "required-not-changed shared/blog/publish.yml",
        "claimed-not-changed shared/blog/publish.yml",
        "unreported-change shared/blog/diff.patch",
        "only-a-patch shared/blog/diff.patch",
        "check-failed ! grep -q cron publish.yml",
    ];
    assert_eq!(differences(&task["attempts"][0]), first);
    assert_eq!((&task["state"], &task["attempts"][1]["changed"]), (&json!("verified"), &json!([WORKFLOW])), "{task:#}");

    let doer = requests_of(&stack, DOER);
    assert!(
        doer[0].contains("Coder's soul.")
            && doer[0].contains("It runs too often.")
            && !doer[0].contains("Stop the Blogger")
    );
    assert!(doer[2].last_user_text().contains("publish.yml is reported as changed, but it is as it was"));
    let reviews = requests_of(&stack, REVIEWER);
    assert_eq!(reviews.len(), 1, "only work that the facts bear out is reviewed");
    assert!(reviews[0].contains("-run: exit(1)\n+run: exit(0)"), "{}", reviews[0].last_user_text());
    assert!(reviews[0].contains("diff --git a/shared/blog/publish.yml"), "in a repository, the diff is git's");
    assert_eq!(reviews[0].tools, ["read", "task_report"]);
    let told = returned(&stack, &task).await;
    assert!(told.contains("by coder: verified") && told.contains("shared/blog/publish.yml (edited)"), "{told}");
    assert_eq!(
        git(&stack.path("blog"), &["status", "--short"]),
        " M publish.yml\n",
        "the repository's index is untouched"
    );
}

#[tokio::test]
async fn differences_that_remain_end_it_unverified_and_the_parent_is_told_the_facts() {
    let stack = team(json!({"tasks": {"gate": "simple", "verifier": "qa"}})).start().await;
    cast(
        &stack,
        [
            (DOER, [made_up_diff(), vec![report(&["publish.yml", "diff.patch"])]].concat()),
            (REVIEWER, vec![verdict("pass", "Looks fine."); 5]),
            (ANYONE, vec![spawn(json!({}))]),
        ],
    );
    stack.say("lead", "Go.").await;
    let task = ended_task(&stack).await;
    assert_eq!((&task["state"], &task["tries"]), (&json!("unverified"), &json!(2)));
    let told = returned(&stack, &task).await;
    assert!(
        told.contains("unverified") && told.contains("it is as it was") && told.contains("claims:\n> All done."),
        "{told}"
    );
}

#[tokio::test]
async fn a_child_that_ends_with_no_report_is_unverified() {
    let stack = team(json!({})).start().await;
    cast(&stack, [(DOER, vec![write(WORKFLOW, AFTER), Reply::text("Done!")]), (ANYONE, vec![spawn(json!({}))])]);
    stack.say("lead", "Go.").await;
    let task = ended_task(&stack).await;
    assert_eq!(
        (&task["state"], differences(&task["attempts"][1])),
        (&json!("unverified"), vec!["no-report".to_owned()])
    );
}

#[tokio::test]
async fn what_a_command_changed_is_found_even_when_it_is_committed_or_hidden_from_git() {
    let stack = team(json!({}))
        .file("blog/draft.md", "Unsaved before the task.\n")
        .file("workspaces/coder/notes/a.txt", "one\n")
        .start()
        .await;
    let sly = "sed -i s/1/0/ publish.yml && git commit -qam x && echo more >> README.md && git update-index --assume-unchanged README.md \
               && echo new > 새글.md && echo 새글.md >> .git/info/exclude";
    let loose = Reply::call("exec", json!({"command": "echo two >> notes/a.txt", "workdir": "../.."}));
    cast(
        &stack,
        [
            (DOER, vec![exec(sly), loose, report(&["publish.yml"])]),
            (ANYONE, vec![spawn(json!({"mustNotTouch": ["*.md"]}))]),
        ],
    );
    stack.say("lead", "Go.").await;
    let attempt = &ended_task(&stack).await["attempts"][0];
    let expected = [
        "unreported-change notes/a.txt",
        "forbidden-change shared/blog/README.md",
        "forbidden-change shared/blog/새글.md",
    ];
    assert_eq!(differences(attempt), expected, "{attempt:#}");
    let diff = attempt["diff"].as_str().unwrap();
    assert!(diff.contains(" one\n+two") && diff.contains("+run: exit(0)") && diff.contains("+new"), "{diff}");
}

#[tokio::test]
async fn tasks_side_by_side_are_not_blamed_for_each_others_files() {
    let stack = team(json!({})).start().await;
    let both_have_written = Gate::new();
    let gate = both_have_written.clone();
    stack.model.respond(move |request| {
        let file = if request.contains("Write left") { "left.txt" } else { "right.txt" };
        let part = |file: &str| json!({"task": format!("Write {file}"), "agentId": "coder", "cwd": "shared/blog", "mustChange": [file]});
        match (request.system.contains(DOER), request.tool_results().len(), request.last_user_text()) {
            (true, 0, _) => exec(&format!("sleep 1; echo x > {file}")),
            (true, ..) => report(&[file]).held(&gate),
            (false, 0, "Go.") => Reply::call("sessions_spawn", part("left.txt")).and_call("sessions_spawn", part("right.txt")),
            _ => Reply::text("ok"),
        }
    });
    stack.say("lead", "Go.").await;
    eventually("both files", async || stack.path("blog/left.txt").exists() && stack.path("blog/right.txt").exists())
        .await;
    both_have_written.open();
    let is_ended = |task: &Value| task["state"].as_str().unwrap().ends_with("verified");
    let ended =
        eventually("both to end", async || Some(tasks(&stack).await).filter(|all| all.iter().all(is_ended))).await;
    let verdicts: Vec<_> =
        ended.iter().map(|task| (task["state"].as_str().unwrap(), task["tries"].as_u64().unwrap())).collect();
    assert_eq!(verdicts, [("verified", 1); 2]);
}

#[tokio::test]
async fn a_check_that_a_model_wrote_waits_for_approval_like_its_exec() {
    let stack = team(json!({"tools": {"tiers": {"exec": "red"}}})).start().await;
    let hand_off = json!({"cwd": "", "checks": ["grep -q hello made.txt && touch ran"]});
    cast(&stack, [(DOER, vec![write("made.txt", "hello"), report(&["made.txt"])]), (ANYONE, vec![spawn(hand_off)])]);
    stack.say("lead", "Go.").await;
    let missing = task_in(&stack, &["blocked"]).await["missing"].as_str().unwrap().to_owned();
    assert!(missing.contains("waits for approval") && !stack.path("workspaces/coder/ran").exists(), "{missing}");

    stack.cli(&["approvals", "approve", missing.rsplit(' ').next().unwrap()]).await.ok();
    let task = ended_task(&stack).await;
    assert_eq!(
        (&task["state"], &task["attempts"][0]["changed"]),
        (&json!("verified"), &json!(["made.txt"])),
        "{task:#}"
    );
    assert!(stack.path("workspaces/coder/ran").exists(), "it ran on the doer's files");
}

#[tokio::test]
async fn a_doer_without_exec_gets_no_command_run_by_reporting_it_as_a_check() {
    let stack =
        team(json!({"tools": {"deny": ["exec"]}, "tasks": {"agents": {"coder": {"checks": ["test -f made.txt"]}}}}))
            .start()
            .await;
    let smuggled =
        Reply::call("task_report", json!({"summary": "Done.", "changed": ["made.txt"], "checks": ["touch smuggled"]}));
    cast(
        &stack,
        [
            (DOER, vec![write("made.txt", "x"), smuggled, report(&["made.txt"])]),
            (ANYONE, vec![spawn(json!({"cwd": ""}))]),
        ],
    );
    stack.say("lead", "Go.").await;
    let task = ended_task(&stack).await;
    assert_eq!(differences(&task["attempts"][0]), ["check-failed touch smuggled"]);
    assert_eq!(
        (&task["state"], &task["attempts"][1]["checks"][0]["exitCode"]),
        (&json!("verified"), &json!(0)),
        "the owner's check runs"
    );
    assert!(!stack.path("workspaces/coder/smuggled").exists());
}

#[tokio::test]
async fn a_check_that_undoes_the_work_is_caught() {
    let stack = team(json!({})).start().await;
    let undoing = Reply::call(
        "task_report",
        json!({"summary": "Done.", "changed": ["publish.yml"], "checks": ["git checkout -q publish.yml"]}),
    );
    cast(&stack, [(DOER, vec![write(WORKFLOW, AFTER), undoing]), (ANYONE, vec![spawn(json!({}))])]);
    stack.say("lead", "Go.").await;
    assert_eq!(differences(&ended_task(&stack).await["attempts"][0]), ["claimed-not-changed shared/blog/publish.yml"]);
}

#[tokio::test]
async fn a_task_waits_once_for_a_call_that_its_doer_repeats_and_survives_a_restart() {
    let stack = team(json!({"tools": {"tiers": {"write": "red"}}})).start().await;
    cast(
        &stack,
        [
            (
                DOER,
                vec![write(WORKFLOW, AFTER), write(WORKFLOW, AFTER), Reply::text("Waiting."), report(&["publish.yml"])],
            ),
            (ANYONE, vec![spawn(json!({"mustChange": ["publish.yml"]}))]),
        ],
    );
    stack.say("lead", "Go.").await;
    task_in(&stack, &["blocked"]).await;
    stack.kill("up");
    stack.spawn("up").await;
    let approvals = stack.cli(&["approvals", "list", "--json"]).await.json();
    stack.cli(&["approvals", "approve", approvals["approvals"][0]["id"].as_str().unwrap()]).await.ok();
    let task = ended_task(&stack).await;
    assert_eq!((&task["state"], &task["tries"]), (&json!("verified"), &json!(1)), "{task:#}");
}

#[tokio::test]
async fn spawning_is_limited_by_target_depth_and_count() {
    let stack = team(json!({})).start().await;
    let hold = Gate::new();
    let one = json!({"task": "Work.", "agentId": "coder"});
    let seven = (0..6).fold(spawn(json!({"agentId": "qa"})), |reply, n| {
        reply.and_call("sessions_spawn", json!({"task": format!("Part {n}."), "agentId": "coder"}))
    });
    cast(&stack, [(DOER, vec![Reply::call("sessions_spawn", one).held(&hold); 5]), (ANYONE, vec![seven])]);
    stack.say("lead", "Go.").await;
    let lead = stack.model.requests().into_iter().find(|request| request.tool_results().len() == 7).unwrap();
    let results = lead.tool_results();
    assert!(results[0].contains("subagents.allowAgents"), "{results:?}");
    assert_eq!(results.iter().filter(|result| result.contains("has started")).count(), 5);
    assert_eq!(results.iter().filter(|result| result.contains("maxChildrenPerAgent is 5")).count(), 1);

    hold.open();
    eventually("a child to be refused", async || {
        requests_of(&stack, DOER).iter().any(|it| it.contains("maxSpawnDepth"))
    })
    .await;
    assert_eq!(tasks(&stack).await.len(), 5);
}

#[tokio::test]
async fn audit_finds_the_stuck_and_the_lost_and_the_time_limit_ends_them() {
    let stack = team(json!({})).env("GUILDHALL_TEST_CLOCK", "2027-01-04T00:00:00Z").start().await;
    cast(&stack, [(DOER, vec![Reply::text("…").held(&Gate::new())]), (ANYONE, vec![spawn(json!({}))])]);
    stack.say("lead", "Go.").await;
    let id = task_in(&stack, &["working"]).await["id"].as_str().unwrap().to_owned();
    stack.cli(&["tasks", "audit"]).await.ok();

    let found = async || {
        let audit = stack.cli(&["tasks", "audit", "--json"]).await;
        (audit.code, audit.json()["findings"][0]["kind"].clone())
    };
    set_clock(&stack, "2027-01-04T00:30:00Z").await;
    assert_eq!(found().await, (1, json!("stuck")));
    let forget = redis::Cmd::del(key(format!("turn:task:{id}:1")));
    forget.exec_async(&mut stack.redis.connection().await).await.unwrap();
    assert_eq!(found().await, (1, json!("lost")));

    set_clock(&stack, "2027-01-04T02:30:00Z").await;
    let task = ended_task(&stack).await;
    assert_eq!(differences(&task["attempts"][0]), ["timed-out"]);
    assert!(returned(&stack, &task).await.contains("unverified"));
}
