//! A repository that a person shares with an agent: the agent works in it, and never chooses what their git runs.

use std::process::Command;

use guildhall_proto::common::ToolResult;
use guildhall_proto::common::ToolStatus::{Failed, Ok, Refused};
use guildhall_tests::{Stack, eventually, json};

use super::{Expect, call, can_confine, full};

/// The person's own set-up: a linked hook, tracked hooks in a second repository, an included file and a filter.
const SET_UP: &str = "git init -q app; cd app; mkdir scripts; echo true > scripts/check; chmod +x scripts/check
    ln -s ../../scripts/check .git/hooks/pre-commit; echo cat > scripts/clean; : > team.gitconfig
    git config include.path ../team.gitconfig; git config filter.tidy.clean 'sh scripts/clean'
    git add -A; git commit -qm first; git init -q web; git -C web config core.hooksPath .husky/_
    echo web > .git/info/exclude; git clone -q --bare . store.git; echo store.git >> .git/info/exclude";

fn as_person(stack: &Stack, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(stack.path("")).env_clear().env("PATH", std::env::var("PATH").unwrap());
    let who = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    let ran = shell.envs(who.map(|name| (name, "jay"))).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    String::from_utf8(ran.stdout).unwrap()
}

async fn start() -> Stack {
    let mut config = full(json!({"tiers": {"exec": "green"}}));
    config["agents"] = json!({"list": [{"id": "ada", "sharedFolders": {"app": {"path": "app", "writable": true}}}]});
    let stack = Stack::with(config).split().start().await;
    as_person(&stack, SET_UP);
    stack
}

async fn exec(stack: &Stack, command: &str) -> ToolResult {
    call(stack, "exec", json!({"command": command, "workdir": "shared/app"})).await
}

#[tokio::test]
async fn no_file_tool_writes_what_git_runs() {
    let stack = start().await;
    let own =
        [".git/config", ".git/hooks/post-commit", ".GIT/config", ".git/commondir", "sub/.git", "store.git/config"];
    for path in own.into_iter().chain(["scripts/check", "scripts/clean", "Team.gitconfig", "web/.husky/pre-push"]) {
        let path = format!("shared/app/{path}");
        call(&stack, "write", json!({"path": path, "content": "x"})).await.is(Refused, "git");
    }
    stack.write("../.gitconfig", "[core]\nhooksPath = tools\n");
    call(&stack, "write", json!({"path": "shared/app/tools/pre-push", "content": "x"})).await.is(Refused, "git");
    let patch = |steps: String| json!({"input": format!("*** Begin Patch\n{steps}*** End Patch")});
    call(&stack, "apply_patch", patch("*** Delete File: shared/app/.git/config\n".into())).await.is(Refused, "git");
    let parts =
        ["config", "HEAD", "objects/a", "refs/a"].map(|part| format!("*** Add File: shared/app/x/{part}\n+x\n"));
    call(&stack, "apply_patch", patch(parts.concat())).await.is(Refused, "git");
    assert!(!stack.path("app/x/config").exists());
    for path in ["scripts/build", ".gitignore", ".github/ci.yml", "src/hooks/use.js", "config"] {
        call(&stack, "write", json!({"path": format!("shared/app/{path}"), "content": "x"})).await.is(Ok, "");
    }
}

#[tokio::test]
async fn everyday_git_works_in_a_command() {
    let stack = start().await;
    if !can_confine(&stack).await {
        return;
    }
    for command in [
        "git checkout -qb work && echo a > a && git add a && git commit -qm second && git config user.name Ada",
        "git remote add origin ./store.git && git push -qu origin work && git worktree add -q .worktrees/w",
        "git -c protocol.file.allow=always submodule -q add \"$PWD/store.git\" lib && git commit -qm third",
        "git clone -q . copy && git worktree remove .worktrees/w",
        "rm -rf copy web",
    ] {
        exec(&stack, command).await.is(Ok, "");
    }
    let seen = as_person(&stack, "cd app; git log --format=%s; git config branch.work.remote; git -C lib status -s");
    assert_eq!(seen, "third\nsecond\nfirst\norigin\n");
    assert!(!stack.path("app/web").exists());
}

#[tokio::test]
async fn nothing_that_a_command_plants_runs_when_the_person_uses_git() {
    let stack = start().await;
    if !can_confine(&stack).await {
        return;
    }
    let (mark, config) = (stack.path("ran"), stack.read("app/.git/config"));
    stack.write("app/planted", format!("#!/bin/sh\ntouch {}\n", mark.display()));
    as_person(&stack, "chmod +x app/planted; cd app; git -C web commit -q --allow-empty -m first");
    for command in [
        "cp planted .git/hooks/post-commit; chmod 500 .git/hooks",
        "git config core.fsmonitor \"$PWD/planted\"",
        "mkdir -p h; cp planted h/post-commit; rm -rf .git/hooks; ln -s ../h .git/hooks",
        "cat planted > scripts/check",
        "git config -f team.gitconfig core.hooksPath h",
        "mkdir -p web/.husky/_; cp planted web/.husky/_/post-commit",
        "cp -r .git other; git config -f other/config core.hooksPath h; echo ../other > .git/commondir",
        "git init -q sub; git -C sub commit -q --allow-empty -m a; git add sub; git -C sub config core.fsmonitor ../planted",
        "cp planted store.git/hooks/post-receive",
    ] {
        exec(&stack, command).await.is(Failed, "was undone");
        // On a busy machine the hook is removed before its folder is locked, and then nothing unlocks the folder.
        as_person(&stack, "chmod u+w app/.git/hooks");
        as_person(&stack, "cd app; git status; for at in . web; do git -C $at commit --allow-empty -m next; done");
        as_person(&stack, "cd app; git push -q store.git HEAD:refs/heads/pushed");
        assert!(!mark.exists(), "{command}");
    }
    assert_eq!(stack.read("app/.git/config"), config);
    assert!(stack.path("app/.git/hooks/pre-commit").is_symlink());
    assert!(stack.read("app/.git/guildhall-refused/config").contains("fsmonitor"));

    exec(&stack, "while :; do cp planted .git/hooks/post-commit; sleep 0.01; done")
        .await
        .is(Failed, "kept changing git's hooks or settings");
    assert!(!stack.path("app/.git/hooks/post-commit").exists());

    let at_the_top = "git init -q mine; git -C mine config alias.x '!true'";
    call(&stack, "exec", json!({"command": at_the_top})).await.is(Failed, "mine/.git/config");
    assert!(!as_person(&stack, "git -C workspaces/ada/mine config --local -l").contains("alias"));
}

#[tokio::test]
async fn a_change_is_undone_while_its_command_runs_beside_another_and_after_its_service_died() {
    let stack = start().await;
    if !can_confine(&stack).await {
        return;
    }
    let planting =
        "git init -q new; git -C new config core.pager x; echo x > .git/hooks/post-merge; touch ready; sleep 100";
    let meanwhile = async {
        eventually("the command to start", async || stack.path("app/ready").exists()).await;
        eventually("the hook to go", async || !stack.path("app/.git/hooks/post-merge").exists()).await;
        exec(&stack, "git -C new config core.pager y").await.is(Failed, "was undone");
        assert!(!stack.read("app/new/.git/config").contains("pager"));
        as_person(&stack, "git -C app/new config core.pager z");
    };
    tokio::select! {
        ended = exec(&stack, planting) => panic!("{ended:?}"),
        () = meanwhile => stack.kill("tools"),
    }
    stack.spawn("tools").await;
    eventually("the setting to go", async || !stack.read("app/new/.git/config").contains("pager")).await;
}
