use super::*;
use crate::testing::TestStore;

fn pending(id: &str, arguments: &str) -> Approval {
    Approval {
        id: id.into(),
        agent_id: "ada".into(),
        audience: "owner".into(),
        arguments_json: arguments.into(),
        tier: Tier::Yellow.into(),
        state: ApprovalState::Pending.into(),
        create_time: Some(guildhall_proto::now()),
        due_time: Some(guildhall_proto::now()),
        ..Approval::default()
    }
}

/// Says whether the commit was made.
async fn commit(store: &Store, step: fn(&mut Commit, &Approval, &OpenWork), approval: &Approval) -> bool {
    let Approval { id, agent_id, audience, .. } = approval.clone();
    let mut commit = Commit::new();
    step(&mut commit, approval, &OpenWork { id, agent_id, audience, ..OpenWork::default() });
    commit.run_unless_done(store).await.unwrap()
}

#[tokio::test]
async fn a_call_waits_once_and_is_decided_once() {
    let (store, first, repeat) = (TestStore::start().await, pending("4F7K", "a"), pending("9XYZ", "a"));
    assert!(commit(&store, open, &first).await && !commit(&store, open, &repeat).await);
    assert_eq!(slot_for(&store, &repeat).await.unwrap(), Slot::Duplicate("4F7K".into()));
    assert_eq!(find(&store, " 4f7k ").await.unwrap().as_ref(), Some(&first));
    let keys = "approval:4F7K approvals:all approvals:due approvals:open:ada:owner approvals:pending \
        approvals:places:ada:owner approvals:unopposed approvals:untold approvals:waiting:ada:owner";
    assert_eq!(store.keys().await.join(" "), keys);

    let denied = Approval { state: ApprovalState::Denied.into(), ..first };
    assert!(commit(&store, close, &denied).await && !commit(&store, close, &denied).await);
    assert_eq!(
        store.keys().await.join(" "),
        "approval:4F7K approvals:all lane:decided:all:4F7K queues ready:decided:all"
    );
}

#[tokio::test]
async fn an_audience_has_a_limited_number_of_slots_and_pages_cover_them() {
    let store = TestStore::start().await;
    for number in 0..=MAX_PENDING {
        let id = format!("{number:02}");
        assert_eq!(commit(&store, open, &pending(&id, &id)).await, number < MAX_PENDING);
    }
    assert_eq!(slot_for(&store, &pending("A", "new")).await.unwrap(), Slot::Full);
    let (first, token) = page(&store, false, 15, "").await.unwrap();
    let (rest, end) = page(&store, false, 15, &token).await.unwrap();
    assert_eq!((first[0].id.as_str(), rest.len(), end.as_str()), ("19", 5, ""));
}

#[tokio::test]
async fn a_call_that_turns_red_no_longer_runs_by_itself() {
    let (store, yellow) = (TestStore::start().await, pending("4F7K", "a"));
    commit(&store, open, &yellow).await;
    assert_eq!(undelivered(&store).await.unwrap(), due(&store, Timestamp::now()).await.unwrap());
    let (red, mut change) = (Approval { tier: Tier::Red.into(), ..yellow.clone() }, Commit::new());
    amend(&mut change, &yellow, &red);
    assert!(change.run_unless_done(&store).await.unwrap() && !change.run_unless_done(&store).await.unwrap());
    assert!(!store.is_unopposed("4F7K").await.unwrap() && undelivered(&store).await.unwrap().is_empty());

    let mut later = Commit::new();
    postpone(&mut later, &red, Timestamp::MAX);
    later.run(&store).await.unwrap();
    assert_eq!(due(&store, Timestamp::now()).await.unwrap(), []);
}
