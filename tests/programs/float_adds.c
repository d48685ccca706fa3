/* 999 calls of a float add, which an optimising compiler works out by itself. */
static float add(float a, float b)
{
    return a + b;
}

int main(void)
{
    for (int i = 0; i < 999; i++)
        add(1.5f, 2.5f);
    return 0;
}
