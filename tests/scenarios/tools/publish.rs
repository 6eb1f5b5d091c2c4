use std::process::Command;

use guildhall_proto::common::ToolStatus::{Ok, Refused};
use guildhall_tests::{Stack, TOKEN, Value, json};

use super::{Expect, Server, ask, call, full, invoke, response};

#[tokio::test]
async fn publishing_waits_and_uses_a_credential_that_the_model_never_sees() {
    let blog = Server::start(|_| response(201, ("content-type", "text/plain"), "made by key-of-the-blog")).await;
    let body = json!({"article": {"title": "{title}", "body_markdown": "{content}", "published": true}});
    let target =
        json!({"url": blog.url("/articles"), "headers": {"Authorization": "Bearer ${BLOG_KEY}"}, "body": body});
    let targets = json!({"blog": target, "others": {"url": blog.url("/"), "agents": []}});
    let stack = Stack::with(full(json!({"publish": targets}))).env("BLOG_KEY", "key-of-the-blog").start().await;
    let article = |target| json!({"target": target, "title": "{content}", "content": "\"본문\" {title}"});

    call(&stack, "publish", article("others")).await.is(Refused, "Targets: blog.");
    let id = ask(&stack, "publish", article("blog")).await;
    assert_eq!(blog.seen().len(), 0);
    let ran = stack.cli(&["approvals", "approve", &id, "--json"]).await.ok().json();
    assert!(
        ran["reason"].as_str().unwrap().starts_with("publish is yellow by default")
            && ran["result"]["content"].as_str().unwrap().contains("made by [redacted]"),
        "{ran}"
    );

    let posted = blog.seen().remove(0);
    assert_eq!(posted.headers["authorization"], "Bearer key-of-the-blog");
    let expected = json!({"article": {"title": "{content}", "body_markdown": "\"본문\" {title}", "published": true}});
    assert_eq!(serde_json::from_slice::<Value>(&posted.body).unwrap(), expected);
    assert_eq!(stack.cli(&["audit", "export", "--kind", "publication"]).await.json_lines().len(), 1);
}

#[tokio::test]
async fn an_article_is_one_commit_that_stays_in_its_folder_and_replaces_no_other() {
    let targets = json!({"site": {"repository": "site.git", "folder": "posts"}});
    let stack = Stack::with(full(json!({"publish": targets, "tiers": {"publish": "green"}}))).start().await;
    let git = |arguments: &[&str]| {
        let ran = Command::new("git")
            .arg("--git-dir")
            .arg(stack.path("site.git"))
            .args(["-c", "core.quotePath=false"])
            .args(arguments)
            .output();
        String::from_utf8(ran.unwrap().stdout).unwrap()
    };
    git(&["init", "--bare"]);
    let publish = async |title: &str, content: &str| {
        call(&stack, "publish", json!({"target": "site", "title": title, "content": content})).await
    };

    publish("첫 글: Hello!", "one\r\n").await.is(Ok, "posts/첫-글-hello.md, in commit");
    publish("첫 글: Hello!", "one\r\n").await.is(Ok, "holds this text");
    publish("첫 글 hello", "other").await.is(Refused, "holds another article");
    publish("--../../.git/config", "two").await.is(Ok, "posts/git-config.md");
    assert_eq!(git(&["ls-tree", "-r", "--name-only", "main"]), "posts/git-config.md\nposts/첫-글-hello.md\n");
    assert_eq!(git(&["show", "main:posts/첫-글-hello.md"]), "one\r\n");
    assert_eq!(git(&["rev-list", "--count", "main"]), "2\n");
}

#[tokio::test]
async fn a_file_is_published_only_if_the_agent_could_read_it_out_and_it_holds_no_secret() {
    let blog = Server::start(|_| response(201, ("content-type", "text/plain"), "made")).await;
    let rules = json!([{"tool": "read", "when": {"path": ["private/*"]}, "tier": "red"}]);
    let tools = json!({"publish": {"blog": {"url": blog.url("/")}}, "tiers": {"publish": "green"}, "rules": rules});
    let mut builder = Stack::with(full(tools));
    for (name, text) in [("a.md", "\u{feff}글\r\n"), ("private/b.md", "b"), ("key.md", TOKEN), ("empty.md", "\n")] {
        builder = builder.file(&format!("workspaces/ada/{name}"), text);
    }
    let stack = builder.start().await;
    let article = |path: &str| json!({"target": "blog", "title": "T", "path": path});

    for (path, why) in
        [("private/b.md", "guards"), ("key.md", "secrets"), ("empty.md", "empty"), ("", "give the article")]
    {
        call(&stack, "publish", article(path)).await.is(Refused, why);
    }
    let both = json!({"target": "blog", "title": "T", "path": "a.md", "content": "other"});
    call(&stack, "publish", both).await.is(Refused, "not both");
    assert_ne!(invoke(&stack, "person:api:eve", "publish", article("a.md")).await.result.unwrap().status(), Ok);
    assert_eq!(blog.seen().len(), 0);
    call(&stack, "publish", article("a.md")).await.is(Ok, "Published");
    assert_eq!(serde_json::from_slice::<Value>(&blog.seen()[0].body).unwrap()["content"], "\u{feff}글\r\n");
}

#[tokio::test]
async fn a_rule_for_text_with_no_outside_source_does_not_cover_a_file_that_has_one() {
    let blog = Server::start(|_| response(201, ("content-type", "text/plain"), "made")).await;
    let rules = json!([{"tool": "publish", "when": {"exposed": false}, "tier": "green"}]);
    let stack = Stack::with(full(json!({"publish": {"blog": {"url": blog.url("/")}}, "rules": rules})))
        .file("workspaces/ada/own.md", "mine")
        .file("workspaces/ada/attachments/sent.md", "theirs")
        .start()
        .await;
    let article = |path: &str| json!({"target": "blog", "title": "T", "path": path});
    call(&stack, "publish", article("own.md")).await.is(Ok, "Published");
    ask(&stack, "publish", article("attachments/sent.md")).await;
}
