//! The first page of help, and `guildhall` alone.

use guildhall_tests::{Site, Stack, json};

#[tokio::test]
async fn help_lists_each_command_once_under_a_job_and_begins_with_setup() {
    let site = Site::new();
    let help = site.cli(&["--help"]).await.ok().stdout;
    assert!(!help.contains("Other commands:"), "give each a job in services/cli/src/help.rs:\n{help}");
    assert!(!help.contains('\u{1b}'), "colours went into a pipe");
    let groups = help.split("\n\n").filter(|part| part.contains(":\n  ") && !part.starts_with("Options:"));
    let groups: Vec<Vec<&str>> =
        groups.map(|group| group.lines().skip(1).filter_map(|line| line.split_whitespace().next()).collect()).collect();
    assert_eq!(groups[0][0], "setup", "{help}");
    assert!(groups.iter().all(|group| group.len() <= 10), "a group has grown too long to scan:\n{help}");

    // The completions name every command, whatever help makes of it.
    let completions = site.cli(&["completions", "fish"]).await.ok().stdout;
    let named = regex::Regex::new(r#"needs_command" -f -a "([a-z-]+)""#).unwrap();
    let mut all: Vec<&str> = named.captures_iter(&completions).map(|found| found.extract::<1>().1[0]).collect();
    all.retain(|name| !["help", "redis-config", "reference", "welcome"].contains(name));
    let mut listed = groups.concat();
    all.sort_unstable();
    listed.sort_unstable();
    assert_eq!(listed, all);
    assert_eq!(site.cli(&["help"]).await.ok().stdout, help);
}

#[tokio::test]
async fn guildhall_alone_names_the_next_step_and_writes_nothing() {
    let newcomer = Site::new();
    let said = newcomer.cli(&[]).await.ok().stdout;
    assert!(said.contains("no team yet") && said.contains("  guildhall setup "), "{said}");
    assert!(!newcomer.path("").exists());

    let said = Stack::with(json!({})).offline().cli(&[]).await.ok().stdout;
    assert!(said.contains("  guildhall up ") && !said.contains("no team yet"), "{said}");
    let said = Stack::with(json!({})).env("GUILDHALL_HOST_HOME", "./home").offline().cli(&[]).await.ok().stdout;
    assert!(said.contains("  make up ") && said.contains("  ./guildhall chat "), "{said}");
}
