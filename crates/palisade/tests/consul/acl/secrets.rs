use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_testkit::{Consul, assert_includes, example};
use pgp::composed::{
    EncryptionCaps, KeyType, Message, SecretKeyParamsBuilder, SubkeyParamsBuilder,
};
use pgp::crypto::ecc_curve::ECCCurve;
use pgp::ser::Serialize;
use pgp::types::Password;
use serde_json::json;

use super::{path, token_of};

const DATA: &str = "data.consul_acl_token_secret_id.web";

#[test]
fn the_data_source_gives_the_secret_or_an_error() {
    let consul = Consul::start();
    let project = consul.project();
    project.config(&example("data-sources/consul_acl_token_secret_id")).apply();
    let secret = consul.get(&path("token", &project.attributes(DATA)))["SecretID"].clone();
    assert_includes(
        &project.attributes(DATA),
        &json!({"secret_id": secret, "encrypted_secret_id": ""}),
    );

    let reader = project.env("CONSUL_HTTP_TOKEN", &consul.token_with("acl = \"read\""));
    reader.plan_fails().assert_says("Consul hides secrets");
}

#[test]
fn with_a_pgp_key_only_its_holder_can_read_the_secret() {
    let mut subkey = SubkeyParamsBuilder::default();
    subkey.key_type(KeyType::ECDH(ECCCurve::P256)).can_encrypt(EncryptionCaps::All);
    let mut parameters = SecretKeyParamsBuilder::default();
    parameters
        .key_type(KeyType::ECDSA(ECCCurve::P256))
        .primary_user_id("test".into())
        .subkey(subkey.build().unwrap());
    let key = parameters.build().unwrap().generate(rand::thread_rng()).unwrap();
    let public = BASE64_STANDARD.encode(key.to_public_key().to_bytes().unwrap());

    let consul = Consul::start();
    let project = consul.project();
    let hcl = example("data-sources/consul_acl_token_secret_id")
        .replace("web.id", &format!("web.id\n pgp_key = {public:?}"));
    project.config(&hcl).apply();
    let encrypted = BASE64_STANDARD
        .decode(project.attributes(DATA)["encrypted_secret_id"].as_str().unwrap())
        .unwrap();
    let mut message = Message::from_bytes(encrypted.as_slice())
        .unwrap()
        .decrypt(&Password::empty(), &key)
        .unwrap();
    let secret = message.as_data_string().unwrap();
    assert_eq!(token_of(&consul, &secret).unwrap()["Description"], "web servers");
    assert!(!project.state().to_string().contains(&secret));
}

#[cfg(unix)]
#[test]
fn ephemeral_secrets_are_delivered_and_stored_nowhere() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    let hcl = ["consul_acl_token_secret_id", "consul_acl_token"]
        .map(|name| example(&format!("ephemeral-resources/{name}")));
    project.config(&hcl.concat()).apply();
    let (lasting, passing) = (project.read("web.token"), project.read("deploy.token"));
    assert_eq!(token_of(&consul, &lasting).unwrap()["Description"], "web servers");
    assert!(passing.len() == lasting.len() && token_of(&consul, &passing).is_none());
    assert!(relay.requests().iter().any(|request| request.json()["ExpirationTTL"] == "10m"));
    assert!(!consul.get("/v1/acl/tokens").to_string().contains("One deployment"));
    let state = project.state().to_string();
    assert!(!state.contains(&lasting) && !state.contains(&passing));
}
