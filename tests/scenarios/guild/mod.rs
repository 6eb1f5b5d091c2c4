//! The creator guild, from a message or a command to a commit in a real repository.

mod attacks;
mod chat;
mod checks;
mod hosting;
mod life;
pub mod models;
mod publishing;
mod shell;
mod versions;

use std::fs::{self, Permissions};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use guildhall_proto::workflow::SetClockRequest;
use guildhall_proto::workflow::schedule_service_client::ScheduleServiceClient;
use guildhall_tests::{Output, Site, Stack, StackBuilder, Value, eventually, json};

/// Each scores 85 on the day that the guild's clock starts from.
const ENGLISH: &str = include_str!("../../data/article.en.md");
const KOREAN: &str = include_str!("../../data/article.ko.md");
const START: &str = "2027-01-05T00:00:00Z";
const FIRST: &str = "SUB-001";
const PATH: &str = "content/en/deliver-a-long-answer-once/index.md";
const CREATORS: [&str; 5] = ["ann", "bob", "cat", "dan", "eve"];

/// The `guild` template, publishing to `site.git` in its home. `guild` is merged into that section of the config.
///
/// The second opinion is off unless a test asks, and with it the check of links. Either would fetch the sample
/// articles' real links.
fn template(guild: Value, mut config: Value) -> StackBuilder {
    config["guild"] = json!({
        "submissions": {"secondOpinion": false},
        "publish": {"repository": "site.git", "url": "https://blog.example/{lang}/{slug}"},
    });
    config["guild"].as_object_mut().unwrap().extend(guild.as_object().unwrap().clone());
    let builder = Stack::template("guild", config).env("GUILDHALL_TEST_CLOCK", START);
    git(&builder.site.path(""), &["init", "--quiet", "--bare", "--initial-branch=main", "site.git"]);
    git(&builder.site.path("site.git"), &["config", "uploadpack.allowFilter", "true"]);
    builder
}

fn git(folder: &std::path::Path, arguments: &[&str]) -> String {
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
    let output = Command::new("git").args(identity).args(arguments).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "git {arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Someone else commits a file to the site.
fn commit_by_hand(site: &Site, path: &str, text: &str) {
    let clone = tempfile::tempdir().unwrap();
    git(clone.path(), &["clone", "--quiet", site.path("site.git").to_str().unwrap(), "."]);
    fs::create_dir_all(clone.path().join(path).parent().unwrap()).unwrap();
    fs::write(clone.path().join(path), text).unwrap();
    for step in
        [&["add", "."][..], &["commit", "--quiet", "-m", "By hand"], &["push", "--quiet", "origin", "HEAD:main"]]
    {
        git(clone.path(), step);
    }
}

fn script(site: &Site, path: &str, body: &str) {
    fs::set_permissions(site.write(path, format!("#!/bin/sh\n{body}\n")), Permissions::from_mode(0o755)).unwrap();
}

/// A sample article that cites books in place of its links, and ends in `ending`. Nothing of it can be fetched.
pub fn citing_books(article: &str, ending: &str) -> String {
    let (marks, notes): (String, String) =
        (1..=5).map(|n| (format!("[^{n}]"), format!("\n[^{n}]: A book, 200{n}.\n"))).unzip();
    format!("{}\n{ending}{marks}\n{notes}", article.replace("(https://", "(/"))
}

fn allowing_loopback() -> Value {
    json!({"tools": {"web": {"fetch": {"allowHosts": ["127.0.0.1"]}}}})
}

/// The sample article under another slug, and with other words.
fn variant(name: &str) -> String {
    format!(
        "{}\nThis copy is called {name}.\n",
        ENGLISH.replace("slug: deliver-a-long-answer-once", &format!("slug: {name}"))
    )
}

struct Hall(Stack);

impl Deref for Hall {
    type Target = Stack;

    fn deref(&self) -> &Stack {
        &self.0
    }
}

impl Hall {
    /// Starts, with the five creators. `account` gives each one's.
    async fn open(builder: StackBuilder, account: impl Fn(&str) -> String) -> Self {
        let hall = Self(builder.start().await);
        for name in CREATORS {
            hall.guild(&["member", name, "--account", &account(name)]).await.ok();
        }
        hall
    }

    async fn without_chat(builder: StackBuilder) -> Self {
        Self::open(builder, |name| format!("api:{name}")).await
    }

    async fn guild(&self, arguments: &[&str]) -> Output {
        self.cli(&[&["guild"], arguments].concat()).await
    }

    async fn submit(&self, author: &str, text: &str, options: &[&str]) -> Output {
        self.write("drafts/article.md", text);
        self.guild(&[&["submit", "home/drafts/article.md", "--as", author], options].concat()).await
    }

    async fn status(&self, id: &str) -> Value {
        self.guild(&["status", id, "--json"]).await.ok().json()
    }

    async fn until(&self, id: &str, is_so: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("a change in {id}"), async || {
            let shown = self.guild(&["status", id, "--json"]).await;
            (shown.code == 0).then(|| shown.json()).filter(&is_so)
        })
        .await
    }

    async fn until_stage(&self, id: &str, stage: &str) -> Value {
        self.until(id, |status| status["stage"] == stage).await
    }

    async fn pass_review(&self, id: &str) {
        let status = self.status(id).await;
        for reviewer in status["reviewers"].as_array().unwrap() {
            self.guild(&[
                "review",
                status["reference"].as_str().unwrap(),
                "approve",
                "--as",
                reviewer.as_str().unwrap(),
            ])
            .await
            .ok();
        }
    }

    async fn approve(&self, id: &str) {
        self.pass_review(id).await;
        self.guild(&["approve", self.status(id).await["reference"].as_str().unwrap()]).await.ok();
    }

    async fn balance(&self, member: &str) -> Value {
        self.guild(&["points", member, "--json"]).await.ok().json()[0]["balance"].clone()
    }

    async fn set_clock(&self, time: &str) {
        let seconds = time.parse::<jiff::Timestamp>().unwrap().as_second();
        let request = SetClockRequest { time: Some(guildhall_proto::Timestamp { seconds, nanos: 0 }) };
        ScheduleServiceClient::new(self.channel("workflow")).set_clock(request).await.unwrap();
    }

    fn repository(&self) -> PathBuf {
        self.path("site.git")
    }

    fn published(&self, path: &str) -> String {
        git(&self.repository(), &["show", &format!("main:{path}")])
    }

    fn files(&self) -> Vec<String> {
        git(&self.repository(), &["ls-tree", "-r", "--name-only", "main"]).lines().map(String::from).collect()
    }

    async fn until_audited(&self, outcomes: &[&str]) {
        eventually("the audit log", async || {
            let log = self.cli(&["audit", "export"]).await.stdout;
            outcomes.iter().all(|outcome| log.contains(&format!("\"{outcome}\"")))
        })
        .await;
    }

    fn commits(&self) -> usize {
        git(&self.repository(), &["rev-list", "--all"]).lines().count()
    }
}
