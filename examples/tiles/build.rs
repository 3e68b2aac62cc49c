fn main() {
    sycl_clock_build::Build::new().file("src/tiles.cpp").compile("tiles");
}
