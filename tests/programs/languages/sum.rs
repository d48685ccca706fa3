// Threads, a panic that unwinds, and a child.
#[no_mangle]
#[inline(never)]
fn add_up(values: &[f64]) -> f64 {
    let mut sum = 0.5;
    for value in values {
        sum += value;
    }
    sum
}

fn main() {
    let work = || add_up(&vec![0.5; 999_999 + std::env::args().count()]);
    let threads: Vec<_> = (0..4).map(|_| std::thread::spawn(work)).collect();
    for thread in threads {
        println!("{}", thread.join().unwrap());
    }
    println!("{}", std::thread::spawn(|| panic!("expected")).join().is_err());
    println!("{}", std::process::Command::new("false").status().unwrap());
}
