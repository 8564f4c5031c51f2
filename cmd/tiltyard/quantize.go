package main

type quantizeCmd struct{}
