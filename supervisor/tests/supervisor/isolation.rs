//! Ports and files of a run's own.

use std::{
    fs,
    io::{BufRead, BufReader, Read},
    net::{IpAddr, Ipv4Addr, TcpListener, TcpStream},
    process::Stdio,
};

use understudy_supervisor::{Layout, Mount, Outcome, PrivatePorts, Sandbox};

use super::run::{Run, python, shell};

fn is_unreachable(address: IpAddr) -> bool {
    address == Ipv4Addr::new(127, 0, 0, 9)
}

#[test]
fn runs_share_a_fixed_port_with_each_other_and_with_the_machine() {
    let machine = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = machine.local_addr().unwrap().port();
    let start = |(name, host): (&str, &str)| {
        let mut run = Run::new();
        run.supervisor.isolate_network(is_unreachable);
        let mut command = python(
            "
            host, port = os.environ['HOST'], int(os.environ['PORT'])
            both = {'family': socket.AF_INET6, 'dualstack_ipv6': True} if host else {}
            listener = socket.create_server((host, port), **both)
            def serve():
                while True:
                    with listener.accept()[0] as peer:
                        peer.send(os.environ['NAME'].encode())
            in_thread(serve)
            print(socket.create_connection(('127.0.0.1', port)).recv(9).decode(), flush=True)
            signal.pause()
            ",
        );
        command.envs([("NAME", name), ("HOST", host), ("PORT", &port.to_string())]);
        run.spawn(command);
        assert_eq!(run.rest(), Outcome::Rest, "{}", run.output());
        run
    };
    let has_ipv6 = TcpListener::bind("[::1]:0").is_ok();
    let runs = [("one", ""), ("two", if has_ipv6 { "::" } else { "" })].map(start);
    for (run, name) in runs.iter().zip(["one", "two"]) {
        let address = run.supervisor.remote().listener(port).unwrap();
        let mut answer = String::new();
        let mut stream = TcpStream::connect(address).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert_eq!([run.output(), answer], [name, name]);
        assert_eq!(run.supervisor.remote().listener(1), None);
    }
}

#[test]
fn a_command_that_is_not_traced_gets_its_own_ports_too() {
    let machine = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = machine.local_addr().unwrap().port();
    let fenced = TcpListener::bind("127.0.0.9:0").unwrap();
    let ports = PrivatePorts::new(is_unreachable).unwrap();
    let mut command = python(
        "
        port, fenced = map(int, os.environ['PORTS'].split())
        listener = socket.create_server(('', port))
        client = socket.create_connection(('127.0.0.1', port))
        listener.accept()
        print(errno.errorcode[socket.socket().connect_ex(('127.0.0.9', fenced))], flush=True)
        listener.accept()
        ",
    );
    let fenced_port = fenced.local_addr().unwrap().port();
    command.env("PORTS", format!("{port} {fenced_port}"));
    let mut child = ports.spawn(command.stdout(Stdio::piped())).unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
    let stream = ports.listener(port).map(TcpStream::connect);
    if stream.is_none() {
        child.kill().unwrap();
    }
    assert!(child.wait().unwrap().success());
    assert_eq!(line.unwrap().unwrap(), "ECONNREFUSED");
}

#[test]
fn an_unreachable_address_is_not_dialled() {
    let listener = TcpListener::bind("127.0.0.9:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut run = Run::new();
    run.supervisor.isolate_network(is_unreachable);
    let mut command = python(
        "
        peer = ('127.0.0.9', int(os.environ['PORT']))
        print(errno.errorcode[socket.socket().connect_ex(peer)])
        datagrams = socket.socket(type=socket.SOCK_DGRAM)
        for send in lambda: datagrams.sendto(b'a', peer), lambda: datagrams.sendmsg([b'a'], [], 0, peer):
            try:
                send()
            except OSError as error:
                print(errno.errorcode[error.errno])
        ",
    );
    command.env("PORT", listener.local_addr().unwrap().port().to_string());
    let tree = run.spawn(command);
    assert_eq!(run.finish(tree), ["ECONNREFUSED"; 3].join("\n"));
    assert!(listener.accept().is_err());
}

#[test]
fn a_sandbox_shows_its_mounts_keeps_its_writes_and_has_the_clock() {
    let mut run = Run::new();
    let [stage, volume, scratch] = ["stage", "volume", "a:b, c"].map(|name| run.folder.join(name));
    for folder in [&stage, &volume, &scratch] {
        fs::create_dir(folder).unwrap();
    }
    fs::write(scratch.join("kept"), "the machine's\n").unwrap();
    fs::write(volume.join("key"), "first\n").unwrap();
    let mount = |source, target: &str| Mount {
        source,
        target: target.into(),
        is_read_only: true,
    };
    let layout = Layout {
        hostname: "pod-a".into(),
        stage,
        scratch: vec![scratch.clone()],
        is_machine_writable: false,
        mounts: vec![
            mount(volume.clone(), "/var/run/no-such-folder/volume"),
            mount(volume.join("key"), "/no-such-file"),
        ],
    };
    let sandbox = Sandbox::open(&layout, Some(&run.clock)).unwrap();
    let mut command = shell(
        "uname -n; cat /no-such-file 'a:b, c/kept'
        echo changed > 'a:b, c/kept' && cat 'a:b, c/kept'
        touch elsewhere 2>/dev/null || echo read-only
        touch /var/run/no-such-folder/volume/new 2>/dev/null || echo read-only
        sleep 3600; cat /var/run/no-such-folder/volume/later",
    );
    sandbox.enclose(command.current_dir(&run.folder)).unwrap();
    let tree = run.spawn(command);
    assert_eq!(run.rest(), Outcome::Rest, "{}", run.output());
    fs::write(volume.join("later"), "second\n").unwrap();
    assert_eq!(
        run.finish(tree),
        "pod-a\nfirst\nthe machine's\nchanged\nread-only\nread-only\nsecond"
    );
    assert_eq!(run.clock.elapsed().as_secs(), 3600);
    let kept = fs::read_to_string(scratch.join("kept")).unwrap();
    assert_eq!(kept, "the machine's\n");
    assert!(!fs::exists("/var/run/no-such-folder").unwrap());
}
