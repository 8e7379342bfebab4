use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use hookferry_domain::guard::{AddressGuard, Refusal};
use proptest::prelude::*;

fn judge(guard: &AddressGuard, url: &str) -> Result<(), Refusal> {
    guard.check_url(&url.parse().unwrap())
}

#[test]
fn every_spelling_of_a_non_public_address_is_refused() {
    let hosts = "localhost LOCALHOST. app.localhost 127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 \
        %31%32%37.0.0.1 １２７.０.０.１ 0 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 \
        169.254.169.254 100.64.0.1 198.18.0.1 192.0.2.1 224.0.0.1 240.0.0.1 255.255.255.255 \
        [::] [::1] [::127.0.0.1] [::ffff:127.0.0.1] [::ffff:0:a00:1] [64:ff9b::10.0.0.1] \
        [64:ff9b:1::1] [2002:7f00:1::] [2001::1] [2001:db8::1] [fc00::1] [fd00:ec2::254] \
        [fe80::1] [fec0::1] [ff02::1] [100::1]";
    for host in hosts.split_whitespace() {
        let verdict = judge(&AddressGuard::default(), &format!("https://{host}/"));
        assert_eq!(verdict, Err(Refusal::NotPublic), "{host}");
    }
}

#[test]
fn public_addresses_pass_over_https_only() {
    let hosts = "example.com notlocalhost 8.8.8.8 172.15.255.255 172.32.0.0 100.128.0.0 \
        [2606:4700::1] [::ffff:8.8.8.8] [64:ff9b::8.8.8.8]";
    let guard = AddressGuard::default();
    for host in hosts.split_whitespace() {
        assert_eq!(judge(&guard, &format!("https://{host}/")), Ok(()), "{host}");
        assert_eq!(judge(&guard, &format!("http://{host}/")), Err(Refusal::NotHttps), "{host}");
    }
    assert_eq!(judge(&guard, "ftp://example.com/"), Err(Refusal::NotHttps));
}

#[test]
fn an_allowed_network_opens_itself_and_nothing_else() {
    let guard: AddressGuard = " 10.1.0.0/16, 192.168.0.7,".parse().unwrap();
    assert_eq!(judge(&guard, "http://10.1.2.3/"), Ok(()));
    assert_eq!(judge(&guard, "https://192.168.0.7/"), Ok(()));
    assert_eq!(judge(&guard, "https://10.2.0.1/"), Err(Refusal::NotPublic));
    assert_eq!(judge(&guard, "http://localhost/"), Err(Refusal::NotPublic));
    assert_eq!(judge(&guard, "http://8.8.8.8/"), Err(Refusal::NotHttps));
}

#[test]
fn a_malformed_network_is_named() {
    let error = "10.0.0.0/8,10.0.0.0/33".parse::<AddressGuard>().unwrap_err();
    assert!(error.to_string().contains("10.0.0.0/33"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn wrapping_an_address_in_ipv6_never_changes_the_verdict(bits: u32) {
        let judge = |address: IpAddr| AddressGuard::default().check_address(address, true);
        let wide = u128::from(bits);
        for wrapped in [0xffff << 32 | wide, 0x0064_ff9b << 96 | wide, 0x2002 << 112 | wide << 80] {
            prop_assert_eq!(judge(Ipv6Addr::from(wrapped).into()), judge(Ipv4Addr::from(bits).into()));
        }
    }
}
