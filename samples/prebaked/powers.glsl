int cube(int number) {
    return number * number * number;
}
