package main

type rateCmd struct{}
