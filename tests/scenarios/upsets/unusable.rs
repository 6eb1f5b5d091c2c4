use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, Stack, json};

#[tokio::test]
async fn each_entry_that_cannot_work_is_named_and_its_neighbours_work() {
    let chat = FakeChat::start(Platform::Slack, &["ada"]).await;
    let folders = json!({"gone": {"path": "gone"}, "docs": {"path": "docs", "audiences": ["room:2001", "owner"]}});
    let patterns = json!({"mentionPatterns": ["(\\w{500}){500}", "hey bot"]});
    let job = |id, cron| json!({"id": id, "agentId": "ada", "cron": cron, "message": "Go.", "deliver": "none"});
    let config = json!({
        "agents": {"list": [{"id": "ada", "groupChat": patterns, "sharedFolders": folders}]},
        "channels": chat.channels(json!({"requireMention": true})),
        "memory": {"extraPaths": ["../outside"]},
        "skills": {"load": {"extraDirs": ["~/skills"]}},
        "cron": {"jobs": [job("bad", "99 * * * *"), job("good", "0 9 1 1 *")]},
        "tools": {
            "profile": "full",
            "web": {"fetch": {"allowHosts": ["http://wiki.test/", "*.test", "wiki.test:8080", "[::1]:80"]}},
            "limits": [
                {"tool": "web_fetch", "when": {"host": ["https://bank.test", "*.bank.test"]}},
                {"tool": "write", "when": {"path": ["/srv/*", "drafts/", "./drafts/*"]}},
                {"tool": "*", "when": {"path": ["a"], "command": ["b"]}},
            ],
            "mcp": {
                "absent": {"command": "no-such-program", "env": {"KEY": "${NOT_SET}"}},
                "askew": {"url": "ftp:wiki", "headers": {"Authorization:": "x"}},
            },
        },
    });
    let builder = Stack::with(config).file("docs/a.md", "the handbook").file("workspaces/ada/MEMORY.md", "a pelican");
    let stack = builder.start().await;

    let lint = stack.cli(&["doctor", "--lint", "--json"]).await.json();
    let findings = lint["findings"].as_array().unwrap().iter().filter(|it| it["code"] != "no-owner");
    let findings =
        findings.filter(|it| !["exec-for-strangers", "unattended-red-tool"].iter().any(|code| it["code"] == *code));
    let mut named: Vec<_> = findings.map(|it| it["configPath"].as_str().unwrap()).collect();
    named.sort_unstable();
    let expected = "agents.list[0] agents.list[0].groupChat.mentionPatterns[0] \
        agents.list[0].sharedFolders.docs.audiences[0] agents.list[0].sharedFolders.gone cron.jobs[0].cron \
        skills.load.extraDirs[0] tools.limits[0].when.host[0] tools.limits[1].when.path[0] tools.limits[1].when.path[1] \
        tools.limits[2].when tools.mcp.absent.command tools.mcp.absent.env.KEY tools.mcp.askew.headers.Authorization: \
        tools.mcp.askew.url tools.web.fetch.allowHosts[0] tools.web.fetch.allowHosts[1]";
    assert_eq!(named.join(" "), expected);

    chat.connected().await;
    stack.model.script([Reply::text("Yes?")]);
    chat.say("jay", "hey bot").send();
    chat.wait_post(|post| post.text == "Yes?").await;
    let calls =
        Reply::call("read", json!({"path": "shared/docs/a.md"})).and_call("memory_search", json!({"query": "pelican"}));
    stack.model.script([calls, Reply::text("done"), Reply::text("ran")]);
    stack.say("ada", "look").await;
    let results = stack.model.last_request().tool_results().join("\n");
    assert!(results.contains("the handbook") && results.contains("a pelican"), "{results}");
    stack.cli(&["cron", "run", "good"]).await.ok();
    stack.model.wait_requests(4).await;
}
