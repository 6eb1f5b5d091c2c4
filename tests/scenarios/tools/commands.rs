//! What a programmer types every day, the home that commands keep, and hosts that allow less than all of the sandbox.

use std::process::Command;

use guildhall_proto::common::ToolStatus::{Failed, Ok, Refused};
use guildhall_tests::{Stack, eventually, json};

use super::{Expect, call, can_confine, exec, free, has_namespaces, invoke, is_running};

/// A virtual environment holds its own path, which must still lead to it in the next command.
async fn a_virtual_environment_at_the_top_works_again(stack: &Stack) {
    let make = r#"python3 -m venv --without-pip v && printf '#!%s\nprint("found")' "$PWD/v/bin/python" > v/bin/tool"#;
    exec(stack, &format!("{make} && chmod +x v/bin/tool")).await.is(Ok, "");
    exec(stack, ". v/bin/activate && tool").await.is(Ok, "found");
}

#[tokio::test]
async fn ordinary_commands_work_and_see_only_their_own() {
    let stack = free(json!({})).file("workspaces/ada/app/Makefile", "all:\n\t@echo made\n").start().await;
    if !has_namespaces(&stack).await {
        return;
    }
    for (command, printed) in [
        ("python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-7]))'", "[7]"),
        ("python3 -c 'import pty; pty.spawn([\"tty\"])'", "/dev/pts/0"),
        ("setsid -w sh -c 'echo alone > /dev/stdout'", "alone"),
        ("make -s -C app && find . -name Makefile && whoami", "made\n./app/Makefile\nsandbox"),
        (
            "python3 -c 'import socket as s; c = s.create_server((\"localhost\", 0)); print(s.create_connection(c.getsockname()).family)'",
            "2",
        ),
    ] {
        exec(&stack, command).await.is(Ok, printed);
    }
    let listed = exec(&stack, "sleep 9 & ps -eo args").await;
    assert!(!listed.is(Ok, "sleep 9").contains(" up"), "{listed:?}");
    exec(&stack, "cat /proc/1/environ || echo 1 > /proc/sys/vm/compact_memory").await.is(Failed, "Read-only");
    a_virtual_environment_at_the_top_works_again(&stack).await;
    let asked = json!({"command": "true", "timeout": 300});
    call(&stack, "exec", asked).await.is(Ok, "timeout 300 is over the limit, so it had 120 s");
}

#[tokio::test]
async fn the_home_and_tmp_last_for_one_agent_and_audience_and_openclaws_paths_lead_to_the_workspace() {
    let stack = free(json!({})).file("workspaces/ada/skills/tally/SKILL.md", "steps").start().await;
    if !has_namespaces(&stack).await {
        return;
    }
    let written = exec(&stack, "echo 차 > ~/.tally; echo chart > /tmp/out.txt; echo ~").await;
    let home = written.is(Ok, "").lines().next().unwrap().to_owned();
    exec(&stack, "cat ~/.tally /tmp/out.txt").await.is(Ok, "차\nchart");
    for (path, text) in [("/tmp/out.txt", "chart"), (&format!("{home}/.tally"), "차")] {
        call(&stack, "read", json!({"path": path})).await.is(Ok, text);
    }
    let look =
        "cat ~/.openclaw/workspace/skills/tally/SKILL.md /root/clawd/skills/tally/SKILL.md ~/.tally /tmp/out.txt";
    let stranger = invoke(&stack, "person:api:eve", "exec", json!({"command": look})).await.result.unwrap();
    assert_eq!(stranger.is(Failed, "stepssteps").matches("No such file").count(), 2);
}

#[tokio::test]
async fn a_skills_script_keeps_data_in_its_folder_for_one_audience_and_can_not_change_its_own_files() {
    let script = "cd \"$(dirname \"$0\")/..\"; echo x >> data/count; wc -l < data/count; cat data/words
        ! touch scripts/json.py && ! tee SKILL.md && ! tee data/words";
    let mut builder = Stack::with(super::full(json!({})));
    for (name, text) in [("SKILL.md", "Counts."), ("scripts/run.sh", script), ("data/words", "kept")] {
        builder = builder.file(&format!("workspaces/ada/skills/tally/{name}"), text);
    }
    let stack = builder.start().await;
    if !has_namespaces(&stack).await {
        return;
    }
    for (audience, count) in [("owner", 1), ("owner", 2), ("person:api:eve", 1)] {
        let ran = invoke(&stack, audience, "exec", json!({"command": "sh skills/tally/scripts/run.sh"})).await;
        ran.result.unwrap().is(Ok, &format!("{count}\nkept"));
    }
    assert!(!stack.path("workspaces/ada/skills/tally/data/count").exists());
}

#[tokio::test]
async fn a_home_past_its_quota_stops_the_command_and_takes_only_tidying() {
    let stack = free(json!({"diskMb": 2})).start().await;
    if !can_confine(&stack).await {
        return;
    }
    exec(&stack, "head -c 5000000 /dev/urandom > ~/big; sleep 60").await.is(Failed, "over their limit of 2");
    exec(&stack, "head -c 9 /dev/zero > ~/more").await.is(Refused, "tools.exec.diskMb");
    exec(&stack, "rm ~/big").await.is(Ok, "");
    exec(&stack, "echo room").await.is(Ok, "room");
}

#[tokio::test]
async fn a_skills_script_that_fills_the_agents_home_is_stopped_too() {
    let stack = free(json!({"diskMb": 2}))
        .file("workspaces/ada/skills/tally/SKILL.md", "Counts.")
        .file("workspaces/ada/skills/tally/scripts/run.sh", "head -c 5000000 /dev/urandom > ~/big; sleep 60")
        .start()
        .await;
    if has_namespaces(&stack).await {
        exec(&stack, "sh skills/tally/scripts/run.sh").await.is(Failed, "over their limit of 2");
    }
}

/// Starts the services again where the kernel refuses one kind of namespace, as AppArmor or a container would.
async fn restart_without(stack: &Stack, kind: &str) -> guildhall_tests::Process {
    stack.process("up").stop().await;
    let (up, mut limited) = (stack.command(&["up"]), Command::new("unshare"));
    let script = format!("echo 0 > /proc/sys/user/max_{kind}_namespaces && exec \"$0\" up");
    limited.args(["--user", "--map-root-user", "sh", "-c", &script]).arg(up.get_program()).env_clear();
    let process = stack.background(limited.envs(up.get_envs().filter_map(|(name, value)| Some((name, value?)))));
    eventually("the services", async || stack.cli(&["health"]).await.code == 0).await;
    process
}

#[tokio::test]
async fn a_host_that_allows_less_still_confines_and_says_what_commands_lack() {
    for (kind, lack) in [("mnt", "nothing can be mounted"), ("user", "no namespace can be made")] {
        let stack = free(json!({})).file(".env", "KEY=planted\n").file("workspaces/ada/SOUL.md", "kind").start().await;
        if !has_namespaces(&stack).await {
            return;
        }
        let limited = restart_without(&stack, kind).await;
        assert!(stack.cli(&["tools", "ada"]).await.stdout.contains(lack));
        a_virtual_environment_at_the_top_works_again(&stack).await;
        exec(&stack, "echo kept > ~/note").await.is(Ok, "");
        exec(&stack, &format!("cat ~/note {}", stack.path(".env").display())).await.is(Failed, "kept\ncat: ");
        exec(&stack, "echo cruel > SOUL.md").await.is(Failed, "Permission denied");
        exec(&stack, &format!("kill {}", limited.id())).await.is(Failed, "kill: ");
        let word = format!("60.{}", limited.id());
        exec(&stack, &format!("(sleep {word} &); setsid sleep {word} & sleep 0.1")).await.is(Ok, "");
        assert!(!is_running(&word));
        let dial = "python3 -c \"import urllib.request as u; u.urlopen('http://new.test')\"";
        exec(&stack, dial).await.is(Failed, if kind == "mnt" { "hosts: [\"new.test\"]" } else { "URLError" });
        if kind == "user" {
            call(&stack, "exec", json!({"command": dial, "hosts": ["new.test"]})).await.is(Refused, lack);
        }
    }
}
