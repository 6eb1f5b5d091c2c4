//! Scripts, fetches, filters, branches and loops.

use guildhall_tests::{Gate, Reply, Stack, StackBuilder, Value, eventually, json};

use super::support::*;

/// A workflow `job`, whose step `result` is shown as it is. Its own steps begin at line 2.
fn job(more: &str, steps: &str) -> String {
    format!(
        "{{{more} steps: [\n{steps},\n{{id: 'check', code: 'validate', inputs: ['result']}},
         {{id: 'post', code: 'render', inputs: ['check'], template: '{{{{ output }}}}'}}], output: {{}}, delivery: {{to: 'none'}}}}"
    )
}

fn team() -> StackBuilder {
    Stack::with(json!({"agents": {"list": [{"id": "ada"}]}, "tools": {"web": loopback()}}))
}

async fn tested(stack: &Stack, more: &str, steps: &str) -> Value {
    stack.write("workflows/job.json5", job(more, steps));
    let run = stack.cli(&["workflow", "test", "job", "--json"]).await;
    assert!(run.stderr.is_empty(), "{run:?}");
    run.json()
}

async fn artifact(stack: &Stack, run: &Value, name: &str) -> Value {
    stack.cli(&["workflow", "show", run["id"].as_str().unwrap(), "--artifact", name, "--json"]).await.ok().json()
}

#[tokio::test]
async fn a_script_gets_its_inputs_by_name_and_nothing_of_the_home_or_the_network() {
    let (stack, web) = (
        team().file("workspaces/ada/MEMORY.md", "private").env("SHOP_KEY", "k-123456789").start().await,
        Web::start().await,
    );
    let script = format!(
        "import json, os, socket, sys\nimport helper\nprint('working', file=sys.stderr)\n\
         def can(act):\n  try: act(); return True\n  except OSError: return False\n\
         print(json.dumps([json.load(sys.stdin), helper.WORD, os.environ['SHOP_KEY'], can(lambda: open({:?})), \
         can(lambda: socket.create_connection(('127.0.0.1', {})))]))",
        stack.path("workspaces/ada/MEMORY.md"),
        web.url("").rsplit(':').next().unwrap(),
    );
    stack.write("workflows/lib/main.py", script);
    stack.write("workflows/lib/helper.py", "WORD = '한글'");
    let steps = "{id: 'text', code: 'script', command: 'echo \"a $(echo b)\"'},
                 {id: 'result', code: 'script', command: 'python3 lib/main.py', inputs: ['text', 'inputs'], secrets: ['SHOP_KEY']}";
    let run = tested(&stack, "inputs: {n: 1},", steps).await;
    let result = artifact(&stack, &run, "result").await;
    assert_eq!((&result[0], &result[1]), (&json!({"inputs": {"n": 1}, "text": "a b"}), &json!("한글")));
    assert!(result[2] != "k-123456789" && result[3] == false && result[4] == false, "{result}");

    stack.write("workflows/lib/helper.py", "WORD = missing");
    let failed = tested(&stack, "inputs: {n: 1},", steps).await;
    assert_ne!(failed["version"], run["version"]);
    let failure = failed["failure"].as_str().unwrap();
    assert!(
        failure.contains("workflows/job.json5:3: command: its script exited with 1") && failure.contains("NameError"),
        "{failure}"
    );
    let slow = tested(&stack, "", "{id: 'result', code: 'script', command: 'sleep 600', timeoutSeconds: 1}").await;
    assert!(slow["failure"].as_str().unwrap().contains("its script was stopped"), "{slow}");
}

#[tokio::test]
async fn a_script_that_writes_to_the_network_runs_only_when_live_and_never_twice() {
    let (web, held) = (Web::start().await, Gate::new());
    web.serve("/orders", 200, "{}");
    let steps =
        format!("{{id: 'result', code: 'script', network: 'write', command: 'curl -s -d x {}'}}", web.url("/orders"));
    let stack = team().file("workflows/job.json5", job("", &steps)).split().start().await;
    assert_eq!(tested(&stack, "", &steps).await["wouldHaveDone"][0]["tool"], "script");
    stack.cli(&["workflow", "promote", "job", "--override", "To begin."]).await.ok();
    stack.cli(&["workflow", "run", "job"]).await.ok();
    assert_eq!(web.requests("/orders").len(), 1);

    web.hold("/orders", &held);
    let _run = stack.background(&mut stack.command(&["workflow", "run", "job"]));
    eventually("the second order", async || web.requests("/orders").len() == 2).await;
    stack.kill("workflow");
    stack.spawn("workflow").await;
    let runs = async || stack.cli(&["workflow", "runs", "job", "--json"]).await.stdout;
    eventually("the run to end", async || runs().await.contains("its outcome is unknown")).await;
    assert_eq!(web.requests("/orders").len(), 2);
}

#[tokio::test]
async fn an_item_is_tried_again_alone_and_one_that_stays_bad_can_be_a_gap() {
    let stack = team().start().await;
    stack.model.respond(|request| match request.messages[0].text.split('"').nth(1).unwrap() {
        "b" if request.messages.len() == 1 => Reply::text("Let me think."),
        "c" => Reply::text("7"),
        name => Reply::text(format!("{:?}", name.to_uppercase())),
    });
    let steps = "{id: 'result', agent: 'ada', prompt: 'Shout.', each: \"['a', 'b', 'c']\", schema: {type: 'string'}}";
    let run = tested(&stack, "failure: {retries: 1, itemFailed: 'report-gap'},", steps).await;
    let attempts: Vec<_> =
        run["steps"][0]["items"].as_array().unwrap().iter().map(|item| item["attempts"].clone()).collect();
    assert_eq!(
        (attempts, &run["text"]),
        (
            vec![json!(1), json!(2), json!(2)],
            &json!("A, B\n\nGap: result (c) is missing, as the step result failed for it.")
        )
    );
    assert!(tested(&stack, "failure: {retries: 0},", steps).await["failure"].as_str().unwrap().contains("result:"));
    let long = tested(&stack, "", "{id: 'result', code: 'compute', each: 'range(101)', value: 'item'}").await;
    assert!(long["failure"].as_str().unwrap().contains("it gives 101 items, and maxItems is 100"), "{long}");
}

#[tokio::test]
async fn tables_and_pages_are_fetched_filtered_and_branched_on() {
    let (stack, web) = (team().start().await, Web::start().await);
    web.serve(
        "/list.csv",
        200,
        "\u{feff}주간 목록\r\n\r\n이름;금액;쪽\r\n가;\"1,200\";/a\r\n나;90;/b\r\n다;700;/gone\r\n",
    );
    web.serve("/a", 200, "<html><body><p>Opened on Monday.</p></body></html>");
    let sources = format!(
        "sources: [{{name: 'list', url: '{}', format: 'csv'}}, {{name: 'site', url: '{}', format: 'page'}}], failure: {{retries: 0}},",
        web.url("/list.csv"),
        web.url("/")
    );
    let steps = "{id: 'rows', code: 'fetch', source: 'list'},
        {id: 'large', code: 'filter', inputs: ['rows'], keep: 'item.금액 | number > 100', sortBy: 'item.금액 | number', descending: true},
        {id: 'pages', code: 'fetch', source: 'site', each: 'large', url: '{{ item.쪽 }}'},
        {id: 'alarm', agent: 'ada', prompt: 'Warn.', when: 'large | length > 5', otherwise: 'calm'},
        {id: 'result', code: 'compute', value: '[alarm, pages[0].text | trim, pages | length]'}";
    let run = tested(&stack, &sources, steps).await;
    assert_eq!(
        run["text"], "calm, Opened on Monday., 1\n\nGap: site (2) is missing, as it answered with HTTP 404.",
        "{run:#}"
    );
    assert!(stack.model.requests().is_empty());
    stack.cli(&["workflow", "case", run["id"].as_str().unwrap()]).await.ok();
    stack.cli(&["workflow", "check", "job"]).await.ok();
    assert_eq!(web.requests("/a").len(), 1);

    let misspelt = tested(&stack, &sources, &steps.replace("keep: 'item.금액", "keep: 'item.금엑")).await;
    assert!(
        misspelt["failure"].as_str().unwrap().contains("workflows/job.json5:3: keep: undefined value"),
        "{misspelt}"
    );
    let away = tested(&stack, &sources, &steps.replace("{{ item.쪽 }}", "//elsewhere.invalid/")).await;
    assert!(away["failure"].as_str().unwrap().contains("is outside the source site"), "{away}");
}

#[tokio::test]
async fn a_validators_error_goes_back_to_the_item_that_made_the_row() {
    let stack = team().start().await;
    stack.model.respond(|request| {
        Reply::text(if request.contains("\"b\"") && request.messages.len() == 1 { "7" } else { "\"ok\"" })
    });
    let file = job("", "{id: 'result', agent: 'ada', prompt: 'Say.', each: \"['a', 'b']\"}");
    stack.write("workflows/job.json5", file.replace("output: {}", "output: {items: {type: 'string'}}"));
    let run = stack.cli(&["workflow", "test", "job", "--json"]).await.ok().json();
    assert_eq!((&run["text"], stack.model.requests().len()), (&json!("ok, ok"), 3));
}

#[tokio::test]
async fn a_lost_source_is_in_the_post_whatever_needs_it_and_a_failure_by_one_is_a_case() {
    let (stack, web) = (team().start().await, Web::start().await);
    web.serve("/list", 200, "[1, 2]");
    let source = format!("sources: [{{name: 'api', url: '{}', format: 'json'}}],", web.url("/list"));
    let steps = "{id: 'list', code: 'fetch', source: 'api'}, {id: 'all', code: 'fetch', source: 'api', each: 'list', url: 'gone/{{ item }}'},
                 {id: 'result', code: 'compute', value: '[]'}";
    let run = tested(&stack, &format!("{source} failure: {{retries: 0}},"), steps).await;
    assert!(
        run["text"].as_str().unwrap().starts_with("No source could be read.\n\nGap: api (1) is missing"),
        "{run:#}"
    );

    let failed = tested(&stack, &format!("{source} failure: {{retries: 0, sourceDown: 'fail'}},"), steps).await;
    assert!(
        stack.cli(&["workflow", "case", failed["id"].as_str().unwrap()]).await.ok().stdout.contains("the same failure")
    );
    stack.cli(&["workflow", "check", "job"]).await.ok();
}

#[tokio::test]
async fn nobody_is_asked_to_approve_an_empty_post_and_no_denied_post_can_go_out() {
    let file = job("failure: {nothing: 'stay-silent'},", "{id: 'result', code: 'compute', value: '[]'}");
    let with = |keys: &str| {
        file.replace("}], output", &format!("}}, {{id: 'ask', code: 'approval', inputs: ['post']{keys}}}], output"))
    };
    let stack = team().file("workflows/job.json5", with("")).start().await;
    stack.cli(&["workflow", "promote", "job", "--override", "To begin."]).await.ok();
    stack.cli(&["workflow", "run", "job"]).await.ok();
    assert!(waiting_calls(&stack).await.is_empty());
    stack.write("workflows/job.json5", with(", ifDenied: 'continue'"));
    assert!(stack.cli(&["workflow", "list"]).await.stdout.contains("would still be delivered"));
}

#[tokio::test]
async fn every_file_in_the_folder_is_loaded_or_named() {
    let steps = "{id: 'result', code: 'script', command: 'sh job/make.sh'}";
    let files = ["job/make.sh", "job/cases/notes.txt", "old.json", "brief.yaml", "scripts/unused.py", ".DS_Store"];
    let builder = files.iter().fold(team(), |builder, name| builder.file(&format!("workflows/{name}"), "echo 1"));
    let stack = builder.file("workflows/job.json5", job("", steps)).start().await;
    let unused = ["brief.yaml", "job/cases/notes.txt", "old.json", "scripts"].map(|name| format!("workflows/{name}"));
    assert_eq!(stack.cli(&["workflow", "list", "--json"]).await.ok().json()["unusedFiles"], json!(unused));
    let lint = stack.cli(&["doctor", "--lint"]).await.stdout;
    assert!(unused.iter().all(|file| lint.contains(&format!("nothing loads {file}"))), "{lint}");
}
