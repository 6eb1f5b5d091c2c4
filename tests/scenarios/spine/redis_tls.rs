//! A Redis that speaks only TLS, as a managed one does.

use std::process::{Command, Stdio};

use guildhall_tests::{Process, Site, Stack, eventually, json};

use super::lifecycle::up;

/// Writes `<name>.key` and a self-signed `<name>.pem` for loopback, and returns the second's path.
fn certificate(site: &Site, name: &str) -> String {
    let arguments = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name} -keyout {name}.key \
         -out {name}.pem -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    );
    let made = Command::new("openssl").args(arguments.split(' ')).current_dir(site.path("")).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    site.path(&format!("{name}.pem")).display().to_string()
}

#[tokio::test]
#[ignore = "needs openssl, and a redis-server that was built with TLS"]
async fn a_turn_runs_on_a_redis_whose_certificate_is_trusted_and_no_other() {
    let builder = Stack::with(json!({}));
    let (_model, site) = (builder.model.clone(), builder.offline());
    let [trusted, other] = ["redis", "other"].map(|name| certificate(&site, name));
    let address = site.spare_address();
    let mut redis = Command::new("redis-server");
    redis.args(["--bind", "127.0.0.1", "--port", "0", "--tls-port", address.rsplit(':').next().unwrap()]);
    redis
        .args("--tls-cert-file redis.pem --tls-key-file redis.key --tls-auth-clients no --requirepass word".split(' '));
    let _redis = Process::start(redis.current_dir(site.path("")).stdout(Stdio::null()));
    eventually("Redis to listen", async || std::net::TcpStream::connect(&address).is_ok()).await;

    let site = site.env("GUILDHALL_REDIS_URL", &format!("rediss://:word@{address}")).env("SSL_CERT_FILE", &other);
    let refused = site.cli(&["up"]).await;
    assert!(refused.code == 2 && refused.stderr.contains("certificate"), "{refused:?}");

    let site = site.env("SSL_CERT_FILE", &trusted);
    let _up = up(&site).await;
    assert_eq!(site.cli(&["chat", "ada", "hi"]).await.ok().stdout.trim(), "ok");
}
