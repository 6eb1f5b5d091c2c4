use guildhall_proto::memory::memory_service_client::MemoryServiceClient;
use guildhall_proto::memory::{GetNoteRequest, Scope};
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_proto::tools::{InspectFilesRequest, RunCommandRequest};
use guildhall_tests::{Stack, TOKEN, json};
use tonic::Code;

const SERVICE: &str = "service-token-for-tests";

#[tokio::test]
async fn only_the_operator_may_leave_the_audience_out() {
    let builder = Stack::with(json!({})).env("GUILDHALL_SERVICE_TOKEN", SERVICE);
    let stack = builder.file("workspaces/ada/MEMORY.md", "private").start().await;
    let scope = Some(Scope { agent_id: "ada".into(), audience: String::new() });
    let note = GetNoteRequest { scope, path: "MEMORY.md".into(), ..Default::default() };
    let files = InspectFilesRequest { agent_id: "ada".into(), paths: vec!["MEMORY.md".into()], ..Default::default() };
    let command = RunCommandRequest { agent_id: "ada".into(), command: "cat MEMORY.md".into(), ..Default::default() };
    let memory = |token| MemoryServiceClient::new(stack.channel_as("memory", token));
    let tools = |token| ToolsServiceClient::new(stack.channel_as("tools", token));

    let refusals = [
        memory(SERVICE).get_note(note.clone()).await.unwrap_err(),
        tools(SERVICE).inspect_files(files.clone()).await.unwrap_err(),
        tools(SERVICE).run_command(command).await.unwrap_err(),
    ];
    for refusal in refusals {
        assert!(refusal.code() == Code::InvalidArgument && refusal.message().contains("audience"), "{refusal}");
    }
    assert!(memory(TOKEN).get_note(note).await.unwrap().into_inner().text.contains("private"));
    assert_ne!(tools(TOKEN).inspect_files(files).await.unwrap().into_inner().files[0].sha256, "");
}
