//! Commands reach here only for files, servers and processes that the test itself made.

use std::process::Command;

use guildhall_proto::common::ToolStatus::{Failed, Ok, Pending, Refused, Unknown};
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_proto::tools::{RunCommandRequest, TrustedCommand};
use guildhall_tests::{Process, Stack, TOKEN, eventually, json};

use super::{
    Expect, Server, ask, call, can_confine, exec, free, full, invoke, is_running, response, secret_across_the_cut,
};

#[tokio::test]
async fn a_command_works_on_the_workspace_as_a_shell_user_expects() {
    let stack =
        free(json!({})).file("workspaces/ada/SOUL.md", "kind\n").file("workspaces/ada/old.txt", "old\n").start().await;
    if !can_confine(&stack).await {
        return;
    }
    let first = exec(&stack, "cat SOUL.md > new.txt; mkdir app; mv old.txt app/; ls; echo oops >&2").await;
    assert_eq!(first.is(Ok, ""), "SOUL.md\napp\nnew.txt\noops\n[exit code 0]");
    let receipt = first.receipt.unwrap();
    let changed: Vec<_> = receipt.files.iter().map(|file| (file.path.as_str(), file.sha256_after.is_empty())).collect();
    assert_eq!(
        (changed, receipt.exit_code),
        (vec![("new.txt", false), ("old.txt", true), ("app/old.txt", false)], Some(0))
    );
    assert_eq!([stack.read("workspaces/ada/new.txt"), stack.read("workspaces/ada/app/old.txt")], ["kind\n", "old\n"]);

    let work = "git init -q . && git add . && git commit -qm first && git log --format=%an && python3 -c \"print('$WORD' * 2)\"";
    call(&stack, "exec", json!({"command": work, "workdir": "app", "env": {"WORD": "한"}})).await.is(Ok, "ada\n한한\n");
    exec(&stack, "printf '#!/bin/sh\\necho ran' > run; chmod +x run").await.is(Ok, "");
    exec(&stack, "./run; no-such-program").await.is(Failed, "no-such-program: command not found\n[exit code 127]");
    let inside = exec(&stack, "cd app; echo more >> old.txt; cp -p old.txt copy; git commit -qam second").await;
    assert_eq!(inside.content, "[exit code 0]");
    let changed = inside.receipt.unwrap().files.into_iter().map(|file| (file.path, file.sha256_before.len()));
    assert_eq!(changed.collect::<Vec<_>>(), [("app/copy".to_owned(), 0), ("app/old.txt".to_owned(), 64)]);
    exec(&stack, "rm -r app").await.is(Failed, "");
    assert!(stack.path("workspaces/ada/app").is_dir());
    assert_eq!(std::fs::read_dir(stack.path("workspaces/ada/audiences/.exec")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_receipt_is_true_of_folders_and_files_that_were_remembered() {
    let stack =
        free(json!({})).file("workspaces/ada/app/a/old", "1").file("workspaces/ada/app/b/same", "1").start().await;
    if !can_confine(&stack).await {
        return;
    }
    // Only what has not changed for a while is remembered, by the look at the end of this.
    exec(&stack, "sleep 3").await.is(Ok, "");
    exec(&stack, "true").await.is(Ok, "");
    let hidden = "cp -p a/old a/new; rm a/old; echo -n 2 > b/same; touch -r a/new b/same a b";
    let receipt = call(&stack, "exec", json!({"command": hidden, "workdir": "app"})).await.receipt.unwrap();
    assert_eq!(
        receipt.files.iter().map(|file| &file.path).collect::<Vec<_>>(),
        ["app/a/new", "app/a/old", "app/b/same"]
    );
}

#[tokio::test]
async fn a_command_has_only_the_files_of_its_audience_and_no_secret() {
    let log = super::yesterdays_log();
    let stack = free(json!({}))
        .env("SOME_KEY", "planted")
        .file(".env", "OTHER_KEY=planted\n")
        .file("workspaces/bob/notes.md", "planted")
        .file("workspaces/ada/audiences/person.api.kim/notes.md", "planted")
        .file("workspaces/ada/SOUL.md", "kind")
        .file("workspaces/ada/USER.md", "the owner's")
        .file(&format!("workspaces/ada/{log}"), "past")
        .file("workspaces/ada/skills/a/run.sh", "true")
        .file("workspaces/ada/work/keep", "")
        .start()
        .await;
    if !can_confine(&stack).await {
        return;
    }
    let (home, service) = (stack.path("").display().to_string(), stack.process("up").id());
    for command in [
        format!("cat {home}/.env"),
        format!("cat {home}/guildhall.json5"),
        format!("cat {home}/workspaces/bob/notes.md"),
        format!("ls {home}/workspaces/ada/audiences"),
        "cat work/../audiences/person.api.kim/notes.md".to_owned(),
        format!("ln -s {home}/.env work/link && cat work/link"),
        format!("cat /proc/{service}/environ"),
        "env | grep -e planted -e GUILDHALL".to_owned(),
        format!("touch {home}/made && cat {home}/guildhall.json5"),
        "echo cruel > SOUL.md".to_owned(),
        "sed -i s/kind/cruel/ SOUL.md".to_owned(),
        "ln -L SOUL.md work/soul && echo cruel > work/soul".to_owned(),
        "python3 -c \"import os; os.truncate('SOUL.md', 0)\"".to_owned(),
        "chmod 000 SOUL.md".to_owned(),
        "echo cruel > AGENTS.md".to_owned(),
        "echo cruel >> skills/a/run.sh".to_owned(),
        format!("rm {log}"),
        format!("rm memory && mkdir memory && echo never > {log}"),
    ] {
        assert!(!exec(&stack, &command).await.is(Failed, "").contains("planted"), "{command}");
    }
    call(&stack, "read", json!({"path": "work/link"})).await.is(Refused, "link");
    let kept = ["SOUL.md", &log, "skills/a/run.sh"].map(|name| stack.read(&format!("workspaces/ada/{name}")));
    assert_eq!(kept, ["kind", "past", "true"]);
    assert!(!stack.path("workspaces/ada/AGENTS.md").exists() && !stack.path("made").exists());

    let command = format!("ls; echo mine > note; cat {home}/workspaces/ada/USER.md");
    let stranger = invoke(&stack, "person:api:eve", "exec", json!({"command": command})).await.result.unwrap();
    assert!(stranger.is(Failed, "USER.md: ").starts_with("SOUL.md\nskills\ncat:"));
    assert_eq!(stack.read("workspaces/ada/audiences/person.api.eve/note"), "mine\n");
}

#[tokio::test]
async fn a_command_has_the_network_only_when_granted_and_never_a_local_socket_or_process() {
    let server = Server::start(|_| response(200, ("content-type", "text/plain"), "hello")).await;
    let fetch = format!("python3 -c \"import urllib.request as u; print(u.urlopen('{}').read())\"", server.url("/"));
    for network in [false, true] {
        let stack = free(json!({"network": network})).start().await;
        if !can_confine(&stack).await {
            return;
        }
        let (status, saying) = if network { (Ok, "hello") } else { (Failed, "URLError") };
        exec(&stack, &fetch).await.is(status, saying);
        assert_eq!(server.seen().len(), usize::from(network));

        let socket = stack.path("own.sock");
        let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
        let dial = format!("python3 -c \"import socket as s; s.socket(s.AF_UNIX).connect('{}')\"", socket.display());
        exec(&stack, &dial).await.is(Failed, "Operation not permitted");
        let bystander = Process::start(Command::new("sleep").arg("90"));
        exec(&stack, &format!("kill {}", bystander.id())).await.is(Failed, "kill: ");
        assert!(bystander.is_running());
    }
}

#[tokio::test]
async fn a_command_is_held_to_its_time_memory_processes_and_output() {
    let stack = free(json!({"memoryMb": 100, "maxProcesses": 8, "timeoutSeconds": 60})).start().await;
    if !can_confine(&stack).await {
        return;
    }
    call(&stack, "exec", json!({"command": "sleep 50", "timeout": 1})).await.is(Failed, "past its limit of 1 s");
    exec(&stack, "python3 -c 'bytearray(200 << 20)'").await.is(Failed, "MemoryError");
    let hold = "python3 -c \"import time; held = b'x' * (60 << 20); time.sleep(50)\"";
    exec(&stack, &format!("{hold} & {hold}")).await.is(Failed, "more than 100 MiB");
    exec(&stack, "for i in $(seq 12); do sleep 50 & done; wait").await.is(Failed, "more than 8 processes");
    assert!(exec(&stack, "yes 한글").await.is(Failed, "printed more than 1 MiB").len() < 51_000);
}

#[tokio::test]
async fn no_process_outlives_its_command_or_the_service() {
    let stack = free(json!({})).start().await;
    if !can_confine(&stack).await {
        return;
    }
    let [first, second] = [1, 2].map(|number| format!("80.{number}{}", stack.process("up").id()));
    exec(&stack, &format!("nohup sleep {first} >/dev/null 2>&1 & (sleep {first} &); setsid sleep {first} & echo left"))
        .await
        .is(Ok, "left");
    assert!(!is_running(&first));

    let request = RunCommandRequest {
        agent_id: "ada".into(),
        command: format!("sleep {second} & sleep {second}"),
        ..Default::default()
    };
    let mut tools = ToolsServiceClient::new(stack.channel("tools"));
    let crash = async {
        eventually("the command to start", async || is_running(&second)).await;
        stack.kill("up");
    };
    assert!(tokio::join!(tools.run_command(request), crash).0.is_err());
    tokio::time::timeout(
        std::time::Duration::from_secs(60),
        eventually("the command to end", async || !is_running(&second)),
    )
    .await
    .unwrap();
}

#[tokio::test]
async fn only_the_script_of_an_installed_skill_is_green_and_only_at_its_hash() {
    let mut config = full(json!({}));
    config["skills"] = json!({"entries": {"tally": {"env": {"TALLY_KEY": "${TALLY_KEY}"}}}});
    let stack = Stack::with(config)
        .env("TALLY_KEY", "key-of-the-skill")
        .file(
            "workspaces/ada/skills/tally/SKILL.md",
            "---\nname: tally\ndescription: Counts.\n---\nsh {baseDir}/run.sh\n",
        )
        .file("workspaces/ada/skills/tally/run.sh", "echo \"$1 ${#TALLY_KEY} $TALLY_KEY\"")
        .start()
        .await;
    if !can_confine(&stack).await {
        return;
    }
    let manifest = call(&stack, "read", json!({"path": "skills/tally/SKILL.md"})).await.content;
    let command = format!("{} 'a; b'", manifest.lines().find(|line| line.starts_with("sh ")).unwrap());
    exec(&stack, &command).await.is(Ok, "a; b 16 [redacted]");
    exec(&stack, "sh skills/tally/run.sh x").await.is(Ok, "x 16");
    ask(&stack, "exec", json!({"command": command, "env": {"ENV": "mine.sh"}})).await;
    let chained = ask(&stack, "exec", json!({"command": format!("{command}; true")})).await;
    assert!(stack.cli(&["approvals", "approve", &chained]).await.ok().stdout.contains("a; b 0"));
    stack.write("workspaces/ada/skills/tally/run.sh", "echo changed");
    exec(&stack, &command).await.is(Pending, "exec is red");
}

#[tokio::test]
async fn a_check_that_a_model_wrote_is_its_exec_call_and_one_from_the_config_is_not() {
    let agents = json!({"list": [{"id": "ada", "tools": {"profile": "coding"}}, {"id": "bob"}]});
    let stack = Stack::with(json!({"agents": agents}))
        .env("CI_KEY", "key-of-the-harness")
        .file("workspaces/bob/out", "bob's")
        .start()
        .await;
    if !can_confine(&stack).await {
        return;
    }
    let run = async |request: &RunCommandRequest| {
        ToolsServiceClient::new(stack.channel("tools")).run_command(request.clone()).await.unwrap().into_inner()
    };
    let by_bob = RunCommandRequest {
        agent_id: "bob".into(),
        command: "cat out; printf ${CI_KEY:-none}".into(),
        ..Default::default()
    };
    run(&by_bob).await.result.unwrap().is(Refused, "you may not use exec");
    let trusted = Some(TrustedCommand { secret_names: vec!["CI_KEY".into()], ..TrustedCommand::default() });
    assert_eq!(run(&RunCommandRequest { trusted, ..by_bob.clone() }).await.result.unwrap().content, "bob's[redacted]");

    let by_ada = RunCommandRequest {
        agent_id: "ada".into(),
        files_agent_id: "bob".into(),
        request_id: "check".into(),
        ..by_bob
    };
    let asked = run(&by_ada).await;
    asked.result.unwrap().is(Pending, "");
    stack.cli(&["approvals", "approve", &asked.approval_id]).await.ok();
    run(&by_ada).await.result.unwrap().is(Ok, "bob'snone");
}

#[tokio::test]
async fn no_part_of_a_secret_is_left_where_output_is_cut() {
    let stack = free(json!({})).file("workspaces/ada/log.txt", secret_across_the_cut()).start().await;
    if can_confine(&stack).await {
        assert!(!exec(&stack, "cat log.txt").await.is(Ok, "[cut: ").contains(&TOKEN[..12]));
    }
}

#[tokio::test]
async fn a_command_whose_supervisor_dies_has_an_unknown_outcome() {
    let stack = free(json!({})).file("workspaces/ada/work/keep", "").start().await;
    if !can_confine(&stack).await {
        return;
    }
    let (service, word) = (stack.process("up").id(), format!("70.{}", stack.process("up").id()));
    let end_it = async {
        eventually("the command to begin", async || stack.path("workspaces/ada/work/begun").exists()).await;
        let mut kill = Command::new("pkill");
        assert!(
            kill.args(["-KILL", "-P", &service.to_string(), "-f", "sandbox supervise"]).status().unwrap().success()
        );
    };
    let command = format!("touch work/begun; exec sleep {word}");
    let (result, ()) = tokio::join!(exec(&stack, &command), end_it);
    eventually("the command to end", async || !is_running(&word)).await;
    result.is(Unknown, "outcome unknown");
}
