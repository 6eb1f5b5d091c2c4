//! The tutorial in both languages, and the README's first screen.

use std::fs;
use std::process::Command;

use guildhall_tests::platforms::Platform;
use guildhall_tests::project;

use super::conversation::lines;
use super::page::Page;
use super::questions::TEAM_ROOM;
use super::reader::Reader;
use super::shown::is_all_of;

const BOT: &[&str] = &["acme"];
/// The tutorial's step after which the team is in its room, and the one that installs the service.
const IN_THE_ROOM: usize = 3;
const SERVICE: usize = 8;

/// Runs a command when it is dropped, so that a failed test leaves no service behind.
struct Finally(Command);

impl Drop for Finally {
    fn drop(&mut self) {
        self.0.output().ok();
    }
}

async fn follow(page: &str) {
    let mut reader = Reader::of(page, Platform::Telegram, BOT).await;
    let manager = project("tests/scenarios/commands/fake_manager.py");
    for program in ["systemctl", "loginctl", "launchctl"] {
        reader.shell.stand_in(program, &format!(r#"exec python3 '{}' {program} "$@""#, manager.display()));
    }
    let _service = Finally(reader.shell.command("guildhall service uninstall --user"));
    reader.through(SERVICE - 1).await;
    reader.shell.interrupt().await;
    reader.finish().await;

    assert_eq!(reader.json("config get owners").await.to_string().matches(&reader.chat.person("sam")).count(), 1);
    let persona = fs::read_to_string(reader.shell.path(".guildhall/workspaces/translator/SOUL.md")).unwrap();
    assert!(reader.model.requests().iter().any(|request| request.system.contains(persona.trim())));
}

#[tokio::test]
async fn the_tutorial_leads_from_nothing_to_a_team_in_a_room_that_runs_as_a_service() {
    follow("docs/tutorial.md").await;
}

#[tokio::test]
async fn the_korean_tutorial_does_too() {
    follow("docs/tutorial.ko.md").await;
}

#[test]
fn each_korean_twin_has_the_same_blocks_and_commands() {
    // What is said, and so what stands in quotes, is each page's own.
    let outline = |page: &str| -> Vec<String> {
        let words = regex::Regex::new(r#""[^"]*"| +#.*|--language \w+"#).unwrap();
        let commands = |kind: &str, text: &str| match kind {
            "sh" => words.replace_all(text, "").into_owned(),
            "console" => text.lines().filter(|line| line.starts_with("$ ")).collect(),
            _ => String::new(),
        };
        let blocks = Page::open(page).blocks.into_iter();
        blocks.map(|it| format!("{} {} {}", it.step, it.kind, commands(&it.kind, &it.text))).collect()
    };
    assert_eq!(outline("docs/tutorial.md"), outline("docs/tutorial.ko.md"));
    assert_eq!(outline("README.md"), outline("README.ko.md"));
}

#[tokio::test]
async fn the_readmes_conversation_is_all_that_the_team_posts() {
    for (readme, tutorial) in [("README.md", "docs/tutorial.md"), ("README.ko.md", "docs/tutorial.ko.md")] {
        let mut reader = Reader::of(tutorial, Platform::Telegram, BOT).await;
        reader.through(IN_THE_ROOM).await;
        let conversation = Page::open(readme).blocks.into_iter().find(|block| block.kind == "chat").unwrap();
        let (said, before) = (lines(&conversation.text), reader.posts_in(TEAM_ROOM).len());
        reader.turn_to([conversation]);
        reader.finish().await;
        let shown: Vec<_> = said.iter().filter(|(speaker, _)| *speaker != said[0].0).collect();
        let posts = reader.posts_in(TEAM_ROOM).split_off(before);
        assert_eq!(posts.len(), shown.len());
        for (post, (speaker, words)) in posts.iter().zip(shown) {
            let is_it = is_all_of(words, &post.text) || is_all_of(&format!("{speaker}: {words}"), &post.text);
            assert!(is_it, "{readme} shows `{words}` for `{}`", post.text);
        }
    }
}

#[test]
fn the_readmes_commands_are_the_tutorials_or_targets_of_make() {
    let commands = |page: &str| -> Vec<String> {
        let blocks = Page::open(page).blocks.into_iter().filter(|block| block.kind == "sh");
        let text: String = blocks.map(|block| block.text).collect();
        text.lines().map(|line| line.split(" #").next().unwrap().trim().to_owned()).collect()
    };
    let (shown, followed) = (commands("README.md"), commands("docs/tutorial.md"));
    let makefile = fs::read_to_string(project("Makefile")).unwrap();
    for command in &shown {
        let is_target = command.strip_prefix("make ").is_some_and(|target| makefile.contains(&format!("\n{target}:")));
        assert!(is_target || followed.iter().any(|it| it.starts_with(command)), "no test runs `{command}`");
    }
    assert!(shown.iter().any(|command| command == "make test"));
}
