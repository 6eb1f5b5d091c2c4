use guildhall_proto::common::{Address, DeliveryStatus, Outbound};
use guildhall_store::{Commit, Queue, Store};
use guildhall_tests::{Answer, Reply, Stack, eventually, json};

#[tokio::test]
async fn a_renamed_agents_message_is_answered_even_by_a_pool_that_never_knew_it() {
    let stack = Stack::with(json!({"agents": {"list": [{"id": "ada"}, {"id": "old"}]}})).split().start().await;
    let store = Store::connect(&stack.redis.url(), "guildhall").await.unwrap();
    stack.kill("runtime");
    let asked = stack.completion(&json!({"model": "old", "messages": [{"role": "user", "content": "hi"}]}));
    let asked = tokio::spawn(asked.send());
    eventually("it to be queued", async || store.queue_depth(Queue::SESSIONS, "old").await.unwrap() == 1).await;
    stack.cli(&["config", "patch", "{agents: {list: {old: {id: 'new'}}}}", "--yes"]).await.ok();

    stack.replica("runtime", &["--agents", "ada,gone"]).await;
    let answer = Answer::read(asked.await.unwrap().unwrap()).await;
    assert!(answer.text.contains("no longer in the config"), "{answer:?}");
    stack.model.script([Reply::text("here")]);
    assert_eq!(stack.say("ada", "hi").await.text, "here");
}

#[tokio::test]
async fn a_post_for_an_account_that_no_gateway_ever_saw_becomes_a_dead_letter() {
    let stack = Stack::with(json!({})).start().await;
    let store = Store::connect(&stack.redis.url(), "guildhall").await.unwrap();
    let [channel, account_id, conversation_id] = ["slack", "gone", "C1"].map(String::from);
    let address = Some(Address { channel, account_id, conversation_id, ..Address::default() });
    let post = Outbound { id: "post".into(), text: "hi".into(), address, ..Outbound::default() };
    Commit::new().queue_outbound(&post).run(&store).await.unwrap();
    let ended = eventually("its end", async || store.delivery(&"post".into()).await.unwrap()).await;
    assert!(ended.status() == DeliveryStatus::Dead && ended.detail.contains("no slack account"), "{ended:?}");
}
