//! Every Prometheus metric that a process counts. Label values come from code, never from a message.

use std::sync::LazyLock;

use parking_lot::Mutex;
use prometheus_client::encoding::text::encode_registry;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub static MESSAGES: LazyLock<Count<2>> =
    LazyLock::new(|| Count::new("messages", "Inbound messages decided", ["outcome", "reason"]));
pub static TURNS: LazyLock<Count<1>> = LazyLock::new(|| Count::new("turns", "Turns ended", ["status"]));
pub static TOKENS: LazyLock<Count<1>> = LazyLock::new(|| Count::new("tokens", "Tokens of ended turns", ["type"]));
pub static SPEND: LazyLock<Count<0>> =
    LazyLock::new(|| Count::new("spend_microdollars", "Millionths of a US dollar spent by ended turns", []));
pub static DELIVERIES: LazyLock<Count<1>> =
    LazyLock::new(|| Count::new("deliveries", "Posts sent or given up", ["status"]));
pub static TAKEOVERS: LazyLock<Count<1>> =
    LazyLock::new(|| Count::new("takeovers", "Jobs taken from a worker that died or failed", ["queue"]));
pub static JOB_SECONDS: LazyLock<Timing<2>> =
    LazyLock::new(|| Timing::new("job_seconds", "Time spent on a queue's jobs", ["queue", "outcome"]));
pub static RPC_SECONDS: LazyLock<Timing<2>> =
    LazyLock::new(|| Timing::new("rpc_seconds", "Time to answer gRPC calls", ["method", "code"]));

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(|| Mutex::new(Registry::with_prefix("guildhall")));

type Labels = Vec<(&'static str, String)>;

pub type Count<const N: usize> = Metric<Counter, N>;
pub type Timing<const N: usize> = Metric<Histogram, N>;

/// A metric with `N` labels.
pub struct Metric<M, const N: usize> {
    family: Family<Labels, M>,
    labels: [&'static str; N],
}

impl<const N: usize> Count<N> {
    fn new(name: &str, help: &str, labels: [&'static str; N]) -> Self {
        let family = Family::default();
        REGISTRY.lock().register(name, help, family.clone());
        Self { family, labels }
    }
}

impl<const N: usize> Timing<N> {
    fn new(name: &str, help: &str, labels: [&'static str; N]) -> Self {
        // From a millisecond to about four minutes.
        let family = Family::<_, _>::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 10)));
        REGISTRY.lock().register(name, help, family.clone());
        Self { family, labels }
    }
}

impl<M: Clone, const N: usize> Metric<M, N> {
    pub fn with(&self, values: [&str; N]) -> M {
        self.family.get_or_create(&self.labels.into_iter().zip(values.map(str::to_owned)).collect()).clone()
    }
}

/// The last word of a protobuf enum's name: `answered` for `TURN_STATUS_ANSWERED`.
pub fn label(enum_name: &str) -> String {
    enum_name.rsplit('_').next().unwrap_or_default().to_lowercase()
}

/// Appends this process's metrics in the OpenMetrics text format, without its end marker.
pub fn write(text: &mut String) -> std::fmt::Result {
    encode_registry(text, &REGISTRY.lock())
}
