//! How long a command takes, and a task takes to start, beside a large repository.

use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::time::Instant;

use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_tests::{HeldTurn, PATIENCE, Reply, Stack, eventually, json};

use super::{NONE, config, row, usage};

const FOLDERS: usize = 500;
const FILES_IN_EACH: usize = 100;
const FILE_BYTES: usize = 1024;
const TASKS: usize = 5;
const COMMANDS: usize = 31;

/// It has just been committed, so its objects are loose, which is the slower case.
fn make_repository(root: &Path) {
    for folder in 0..FOLDERS {
        std::fs::create_dir_all(root.join(format!("part{folder}"))).unwrap();
        for file in 0..FILES_IN_EACH {
            let text = format!("line of {folder} and {file}\n").repeat(FILE_BYTES);
            std::fs::write(root.join(format!("part{folder}/{file}.txt")), &text[..FILE_BYTES]).unwrap();
        }
    }
    let settings = ["user.name=Bench", "user.email=bench@example.com", "maintenance.auto=false"];
    for arguments in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", "Start"]] {
        let mut git = Command::new("git");
        git.args(settings.iter().flat_map(|setting| ["-c", setting])).args(arguments).current_dir(root);
        assert!(git.status().unwrap().success());
    }
}

/// Times a command as the runtime calls it, and checks that its receipt names what it changed and nothing else.
async fn time_command(stack: &Stack, what: &str, command: &str, changed: &[&str]) {
    let (mut turn, mut tools) = (HeldTurn::start(stack, "ada").await, ToolsServiceClient::new(stack.channel("tools")));
    let mut millis = Vec::new();
    for _ in 0..COMMANDS {
        let request = turn.journal("exec", &json!({ "command": command })).await;
        let start = Instant::now();
        let receipt = tools.run_call(request).await.unwrap().into_inner().result.unwrap().receipt.unwrap();
        millis.push(start.elapsed().as_secs_f64() * 1000.0);
        let paths: Vec<&str> = receipt.files.iter().map(|file| file.path.as_str()).collect();
        assert_eq!((receipt.exit_code, receipt.is_partial, &paths[..]), (Some(0), false, changed));
    }
    let first = millis[0];
    millis.sort_by(f64::total_cmp);
    let median = millis[COMMANDS / 2];
    row(&format!("{what}: the first, and the median"), format!("{first:.0} and {median:.0} ms"), NONE);
}

pub async fn task() {
    let team = || config(json!({ "tools": { "profile": "full", "tiers": { "exec": "green" } } })).split();
    time_command(&team().start().await, "`exec true`", "true", &[]).await;
    let (kept, home) = (tempfile::tempdir().unwrap(), "workspaces/ada/app");
    make_repository(kept.path());
    // Nothing is remembered of files that were written moments ago.
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    let mut repository = kept.path().to_owned();
    // Each stack has its own held turn, and takes the repository from the one before.
    let mut beside_it = async || {
        let stack = team().file("workspaces/ada/SOUL.md", "").start().await;
        std::fs::rename(std::mem::replace(&mut repository, stack.path(home)), stack.path(home)).unwrap();
        stack
    };
    let first = beside_it().await;
    time_command(&first, "`exec true` beside 50,000 files", "true", &[]).await;
    let second = beside_it().await;
    time_command(&second, "A command that changes one of them", "echo more >> app/part7/7.txt", &["app/part7/7.txt"])
        .await;
    let stack = beside_it().await;
    drop((first, second));
    let (note_start, starts) = mpsc::channel();
    stack.model.respond(move |request| {
        match (request.system.contains("You are a sub-agent"), request.last_user_text()) {
            (true, _) if request.contains("Wrote app/part0/0.txt") => {
                Reply::call("task_report", json!({ "summary": "Done.", "changed": ["part0/0.txt"] }))
            }
            (true, hand_off) => {
                note_start.send(Instant::now()).unwrap();
                Reply::call("write", json!({ "path": "app/part0/0.txt", "content": hand_off }))
            }
            (false, said) if said.starts_with("Start") && request.messages.last().unwrap().role != "tool" => {
                Reply::call("sessions_spawn", json!({ "task": said, "cwd": "app", "mustChange": ["part0/0.txt"] }))
            }
            (false, _) => Reply::text("ok"),
        }
    });

    let (mut seconds, cpu_before) = (Vec::new(), usage::commands_cpu(&stack));
    for number in 1..=TASKS {
        let asked = Instant::now();
        stack.say("ada", &format!("Start task {number}")).await;
        let started = tokio::task::block_in_place(|| starts.recv_timeout(PATIENCE)).unwrap();
        seconds.push((started - asked).as_secs_f64());
        eventually("the task to be verified", async || {
            let listed = stack.cli(&["tasks", "list", "--json"]).await.ok().json();
            listed["tasks"].as_array().unwrap().iter().filter(|task| task["state"] == "verified").count() == number
        })
        .await;
    }
    let cpu = (usage::commands_cpu(&stack) - cpu_before) / TASKS as f64 / 1000.0;
    let first = seconds[0];
    seconds.sort_by(f64::total_cmp);
    let measured = format!("{first:.2} and {:.2} s", seconds[TASKS / 2]);
    row("Start of a task beside 50,000 files: the first, and the median", measured, NONE);
    row("CPU of git for such a task, from its start to its verdict", format!("{cpu:.2} s"), NONE);
}
