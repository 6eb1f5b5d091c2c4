//! Seeded faults against the compose stack while messages, tool calls and approvals flow.

mod faults;
mod records;
mod sabotage;
mod traffic;

use std::time::Duration;

use proptest::prelude::{Just, Strategy};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use self::faults::{Containers, Fault};
pub use self::records::Records;
pub use self::sabotage::Sabotage;
use self::traffic::Traffic;
use crate::compose::Compose;

/// How long the messages that go with one fault take to send.
const BATCH_TIME: Duration = Duration::from_secs(4);

pub struct Plan {
    pub seed: u64,
    pub messages: usize,
    /// How many times each kind of fault strikes.
    pub rounds: usize,
    /// Breaks a guarantee on purpose, to show that the checker sees it.
    pub sabotage: Option<Sabotage>,
}

/// What the fakes saw, and each promise that it breaks.
pub async fn run(plan: &Plan) -> (Records, Vec<String>) {
    let mut stack = Compose::fresh();
    if plan.sabotage == Some(Sabotage::Fencing) {
        stack.image = sabotage::image_without_fencing(&stack.image).await;
    }
    let traffic = Traffic::start().await;
    std::fs::create_dir_all(stack.home()).unwrap();
    std::fs::write(stack.home().join("guildhall.json5"), traffic.config.to_string()).unwrap();
    stack.up(2, &[]).await;
    let containers = Containers::of(&stack).await;
    traffic.greet().await;

    let faults = schedule(plan);
    for (number, fault) in faults.iter().enumerate() {
        let batch = plan.messages * (number + 1) / faults.len() - plan.messages * number / faults.len();
        println!("{:>3}/{} {fault:?}, with {batch} messages", number + 1, faults.len());
        tokio::join!(traffic.send(batch, BATCH_TIME), async {
            tokio::time::sleep(BATCH_TIME / 4).await;
            fault.strike(&containers, &traffic).await;
        });
        traffic.catch_up(batch * 2).await;
    }
    if plan.sabotage == Some(Sabotage::Deduplication) {
        traffic.catch_up(0).await;
        sabotage::forget_messages(&containers).await;
    }
    // A platform may send any event again. The last round of messages shows what became of those.
    traffic.redeliver_latest();
    traffic.send_to_every_room();
    traffic.settle().await;

    let records = traffic.records();
    let mut broken = records.broken_promises();
    let audit = stack.cli(&["audit", "verify"]).await;
    broken.extend((audit.code != 0).then(|| format!("the audit chain is not whole: {}{}", audit.stdout, audit.stderr)));
    (records, broken)
}

fn schedule(plan: &Plan) -> Vec<Fault> {
    let kinds = match plan.sabotage {
        Some(_) => vec![Fault::PauseRuntime],
        None => Fault::every_kind(),
    };
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(plan.seed), ..Config::default() });
    Just(kinds.repeat(plan.rounds)).prop_shuffle().new_tree(&mut runner).unwrap().current()
}
