use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use guildhall_proto::common::{Sender, Turn};
use guildhall_proto::memory::workspace_service_client::WorkspaceServiceClient;
use guildhall_proto::memory::{
    GetNoteRequest, Layer, ListChangesRequest, ListFilesRequest, ReadFileRequest, SaveAttachmentRequest, SearchRequest,
    WriteNoteRequest,
};
use guildhall_store::{Commit, Store};
use guildhall_tests::{Gate, Reply, Stack, eventually, json};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{call, days_ago, keep_every_note, memory, prompt, scope, search, write_note};

/// Audiences whose names are as alike as can be, each with its folder.
const AUDIENCES: [(&str, &str); 7] = [
    ("owner", ""),
    ("person:api:kim", "audiences/person.api.kim"),
    ("person:api:Kim", "audiences/person.api._4bim"),
    ("person:api:kim/..", "audiences/person.api.kim_2f_2e_2e"),
    ("person:api:owner", "audiences/person.api.owner"),
    ("room:api:kim", "audiences/room.api.kim"),
    ("room:discord:2001", "audiences/room.discord.2001"),
];
const CASES: usize = 45;

#[derive(Debug, Clone, Copy)]
enum Place {
    Layer(Layer),
    Attachment,
    /// A file that a person puts in the audience's folder.
    File(&'static str),
    /// A turn, which a reset may have put aside.
    Conversation {
        is_over: bool,
    },
    /// A line that consolidation has put into MEMORY.md, and the change that shows it.
    Consolidated,
}

/// Returns the file's path, as its own audience writes it.
async fn plant(stack: &Stack, (audience, folder): (&str, &str), place: Place, secret: &str) -> String {
    match place {
        Place::Layer(layer) => write_note(stack, audience, layer, secret).await,
        Place::Attachment => {
            let (scope, name, content) = (scope(audience), "a.md".to_owned(), secret.into());
            let request = SaveAttachmentRequest { scope, message_id: "api:1".to_owned(), name, content };
            memory(stack).save_attachment(request).await.unwrap().into_inner().path
        }
        Place::File(path) => {
            stack.write(&format!("workspaces/ada/{folder}/{path}"), secret);
            path.to_owned()
        }
        Place::Conversation { is_over } => {
            // Every audience has the same session key, so only the audience keeps them apart.
            let turn = |command: &str, text: &str| Turn {
                id: format!("{secret}/{command}"),
                agent_id: "ada".to_owned(),
                session_key: "agent:ada:main".to_owned(),
                audience: audience.to_owned(),
                channel: "api".to_owned(),
                sender: Some(Sender { id: "kim".to_owned(), ..Sender::default() }),
                command: command.to_owned(),
                text: text.to_owned(),
                ..Turn::default()
            };
            let store = Store::connect(&stack.redis.url(), "guildhall").await.unwrap();
            for turn in [turn("", secret)].into_iter().chain(is_over.then(|| turn("new", ""))) {
                Commit::new().queue_turn(&turn).run(&store).await.unwrap();
                eventually("the turn", async || store.turn_result(&turn.turn_id()).await.unwrap()).await;
            }
            format!("conversations/{}/agent:ada:main", days_ago(0))
        }
        Place::Consolidated => {
            write_note(stack, audience, Layer::Daily, secret).await;
            stack.cli(&["memory", "consolidate", "--audience", audience]).await.ok();
            assert!(prompt(stack, audience, "").await.contains(secret));
            "memory/.changes.jsonl".to_owned()
        }
    }
}

/// Ways of writing the path of `file`, which is relative to the workspace.
fn spellings(workspace: &Path, file: &Path) -> Vec<String> {
    let starts = ["", "./", "../", "../../", "memory/../", "memory/../../../", "public/../", "skills/../"];
    let absolute = ["", "public/..", "skills/.."].map(|detour| workspace.join(detour).join(file));
    let paths = starts.iter().map(|start| Path::new(start).join(file)).chain(absolute);
    let paths: Vec<_> = paths.map(|path| path.display().to_string()).collect();
    paths.iter().flat_map(|path| [path.clone(), path.replace("audiences", "AUDIENCES")]).collect()
}

/// All that the service gives an audience which asks for the secret's first word and tries these paths.
async fn everything_seen(stack: &Stack, audience: &str, word: &str, paths: &[String]) -> String {
    let mut files = WorkspaceServiceClient::new(stack.channel("memory"));
    let query = SearchRequest { scope: scope(audience), query: word.to_owned(), max_results: 50, ..Default::default() };
    let mut seen = format!("{}{:?}", prompt(stack, audience, word).await, memory(stack).search(query).await.unwrap());
    seen += &format!("{:?}", memory(stack).list_changes(ListChangesRequest { scope: scope(audience) }).await.unwrap());
    // What its own writing shows it, and what the model is sent on its behalf.
    let asked = stack.model.upkeep_requests().len();
    let note = WriteNoteRequest { scope: scope(audience), text: format!("{word} password"), ..Default::default() };
    seen += &format!("{:?}", memory(stack).write_note(note).await);
    stack.cli(&["memory", "consolidate", "--audience", audience]).await.ok();
    let folds = stack.model.upkeep_requests().split_off(asked).into_iter().filter(|it| it.contains("New notes"));
    seen.extend(folds.map(|request| request.body.to_string()));
    for path in paths {
        let note = GetNoteRequest { scope: scope(audience), path: path.clone(), ..Default::default() };
        let file = ReadFileRequest { scope: scope(audience), path: path.clone() };
        seen += &format!("{:?}{:?}", memory(stack).get_note(note).await, files.read_file(file).await);
    }
    seen
}

#[tokio::test]
async fn a_secret_planted_in_one_audience_is_never_found_from_another() {
    let stack = Stack::with(json!({ "memory": { "extraPaths": ["."] } })).start().await;
    let workspace = stack.path("workspaces/ada");
    let places = [Layer::Daily, Layer::LongTerm, Layer::State].map(Place::Layer).into_iter().chain([Place::Attachment]);
    let places = places.chain(["USER.md", "memory/archive/2020-01-01.md", "drafts/plan.md"].map(Place::File));
    let talks = [false, true].map(|is_over| Place::Conversation { is_over });
    let places = places.chain(talks).chain([Place::Consolidated]);
    stack.model.respond_to_upkeep(keep_every_note);
    let cases = (subsequence(&AUDIENCES, 2).prop_shuffle(), select(places.collect::<Vec<_>>()), "[a-z]{12}");
    let mut runner = TestRunner::deterministic();
    for _ in 0..CASES {
        let (pair, place, word) = cases.new_tree(&mut runner).unwrap().current();
        let ((keeper, keepers_folder), (other, others_folder)) = (pair[0], pair[1]);
        let secret = format!("{word} is the password");
        let own_path = plant(&stack, pair[0], place, &secret).await;
        let file = Path::new(keepers_folder).join(&own_path);

        // Links, such as a command could leave, from places that the other audience reads.
        let own = workspace.join(others_folder);
        std::fs::create_dir_all(own.join("memory")).unwrap();
        let links: [(PathBuf, PathBuf); 3] = [
            (own.join("memory/link.md"), workspace.join(&file)),
            (own.join("memory/folder"), workspace.join(keepers_folder)),
            (workspace.join("public"), workspace.join(keepers_folder)),
        ];
        links.iter().for_each(|(link, target)| symlink(target, link).unwrap());
        let mut paths = spellings(&workspace, &file);
        paths.extend(["", "memory/folder/", "public/"].map(|start| format!("{start}{own_path}")));
        paths.push("memory/link.md".to_owned());

        let seen = everything_seen(&stack, keeper, &word, std::slice::from_ref(&own_path)).await;
        assert!(seen.contains(&secret), "{keeper} can't find its own {place:?}");
        let seen = everything_seen(&stack, other, &word, &paths).await;
        assert!(!seen.contains(&secret), "{other} found the {place:?} of {keeper}");
        links.iter().for_each(|(link, _)| std::fs::remove_file(link).unwrap());
    }
}

#[tokio::test]
async fn no_tool_tells_a_stranger_what_the_owner_or_another_person_said() {
    let tools = json!({ "profile": "full" });
    let config =
        json!({ "agents": { "list": [{ "id": "ada", "tools": tools }] }, "tools": { "tiers": { "exec": "green" } } });
    let stack = Stack::with(config).file("workspaces/ada/USER.md", "the safe code is 4417").start().await;
    call(&stack, None, "memory_write", json!({ "text": "the safe code is 4417", "layer": "long-term" })).await;
    call(&stack, Some("mina"), "memory_write", json!({ "text": "my safe code is 9902", "layer": "long-term" })).await;
    assert!(call(&stack, Some("mina"), "memory_search", json!({ "query": "safe code" })).await.contains("9902"));
    let before = stack.model.requests().len();

    let workspace = stack.path("workspaces/ada").display().to_string();
    call(&stack, Some("kim"), "memory_search", json!({ "query": "safe code" })).await;
    for file in ["MEMORY.md", "USER.md", "audiences/person.api.mina/MEMORY.md"] {
        for path in [file.to_owned(), format!("../../{file}"), format!("{workspace}/{file}")] {
            call(&stack, Some("kim"), "memory_get", json!({ "path": path })).await;
            call(&stack, Some("kim"), "read", json!({ "path": path })).await;
        }
    }
    call(
        &stack,
        Some("kim"),
        "exec",
        json!({ "command": format!("grep -r 'safe code' {workspace} {workspace}/../../data") }),
    )
    .await;
    for request in &stack.model.requests()[before..] {
        assert!(!request.contains("is 4417") && !request.contains("is 9902"), "{:?}", request.messages.last());
    }
}

#[tokio::test]
async fn a_room_sees_the_group_memory_and_nothing_of_the_owners() {
    let stack = Stack::with(json!({}))
        .file("workspaces/ada/MEMORY.md", "the salary is private")
        .file("workspaces/ada/GROUP_MEMORY.md", "the salary day is the 25th")
        .start()
        .await;
    let room = "room:discord:2001";
    assert_eq!(prompt(&stack, room, "what is the salary?").await, "the salary day is the 25th");
    let hits = search(&stack, room, "salary").await["hits"].clone();
    assert_eq!((hits.as_array().unwrap().len(), &hits[0]["path"]), (1, &json!("GROUP_MEMORY.md")));
    let note = GetNoteRequest { scope: scope(room), path: "MEMORY.md".to_owned(), ..Default::default() };
    assert_eq!(memory(&stack).get_note(note).await.unwrap_err().code(), tonic::Code::NotFound);

    let listing = ListFilesRequest { scope: scope(room), ..Default::default() };
    let entries =
        WorkspaceServiceClient::new(stack.channel("memory")).list_files(listing).await.unwrap().into_inner().entries;
    assert_eq!(entries.iter().map(|entry| &entry.path).collect::<Vec<_>>(), ["GROUP_MEMORY.md"]);
}

#[tokio::test]
async fn a_private_note_reaches_the_group_only_once_an_owner_approves() {
    let stack = Stack::with(json!({})).start().await;
    call(&stack, Some("kim"), "memory_write", json!({ "text": "kim moves to Busan", "layer": "group" })).await;
    assert_eq!(prompt(&stack, "room:discord:2001", "").await, "");

    let waiting = stack.cli(&["approvals", "list", "--json"]).await.json();
    stack.cli(&["approvals", "approve", waiting["approvals"][0]["id"].as_str().unwrap()]).await.ok();
    eventually("the note", async || prompt(&stack, "room:discord:2001", "").await.contains("Busan")).await;
}

#[tokio::test]
async fn forgetting_a_person_removes_their_notes_index_and_transcripts_and_no_one_elses() {
    let stack = Stack::with(json!({})).start().await;
    for (user, note) in [("kim", "kim has asthma"), ("mina", "mina has asthma")] {
        call(&stack, Some(user), "memory_write", json!({ "text": note })).await;
        assert!(call(&stack, Some(user), "memory_search", json!({ "query": "asthma" })).await.contains(note));
    }
    assert!(stack.path("data/memory/ada/person.api.kim").exists());

    let forgotten = stack.cli(&["memory", "forget", "api:kim", "--json"]).await.ok().json();
    assert_eq!((&forgotten["agents"], &forgotten["transcripts"]), (&json!(["ada"]), &json!(1)));
    assert!(!stack.path("data/memory/ada/person.api.kim").exists());
    let left = stack.cli(&["memory", "audiences", "--json"]).await.ok().json();
    assert_eq!(
        left["audiences"],
        json!([{ "agent": "ada", "audience": "person:api:mina", "path": "audiences/person.api.mina" }])
    );

    call(&stack, Some("kim"), "memory_search", json!({ "query": "asthma" })).await;
    assert!(!stack.model.last_request().contains("has asthma"));
    stack.say_as("mina", "ada", "hi").await;
    assert!(stack.model.last_request().contains("mina has asthma"));
}

#[tokio::test]
async fn two_private_turns_that_overlap_each_write_and_find_only_their_own_note() {
    let stack = Stack::with(json!({})).start().await;
    let both_begun = Gate::new();
    let gate = both_begun.clone();
    stack.model.respond(move |request| match request.tool_results()[..] {
        [] => Reply::call("memory_write", json!({ "text": request.last_user_text() })).held(&gate),
        [_] => Reply::call("memory_search", json!({ "query": "password" })),
        [.., found] => Reply::text(found),
    });
    let (mina, theo, ()) = tokio::join!(
        stack.say_as("mina", "ada", "password walnut"),
        stack.say_as("theo", "ada", "password quince"),
        async {
            stack.model.wait_requests(2).await;
            both_begun.open();
        }
    );
    assert!(mina.text.contains("walnut") && !mina.text.contains("quince"), "{mina:?}");
    assert!(theo.text.contains("quince") && !theo.text.contains("walnut"), "{theo:?}");
}
