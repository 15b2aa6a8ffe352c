namespace PvsPortal
{
    using System;
    using System.IO;
    using System.IO.Compression;

    // A script's two gzip streams: the request from the portal, and the reply. Numbers are
    // little-endian, and bytes and names (UTF-16) follow their length.
    public sealed class Wire
    {
        const int BlockSize = 72000; // 96,000 in base64

        readonly BinaryReader request;
        readonly BinaryWriter reply;
        readonly Action<string> log;
        readonly Action<double> progress;
        int percent;

        // `receive` gives the next block, or null; `send` takes a block in base64.
        public Wire(Func<byte[]> receive, Action<string> send, Action<string> log, Action<double> progress)
        {
            var blocks = new Blocks(receive, send);
            request = new BinaryReader(
                new BufferedStream(new GZipStream(blocks, CompressionMode.Decompress), BlockSize));
            reply = new BinaryWriter(new BufferedStream(
                new GZipStream(new BufferedStream(blocks, BlockSize), CompressionLevel.Fastest), BlockSize));
            this.log = log;
            this.progress = progress;
        }

        internal BinaryReader Request
        {
            get { return request; }
        }

        internal BinaryWriter Reply
        {
            get { return reply; }
        }

        public void EndReply()
        {
            reply.Close();
        }

        internal byte[] ReadBytes()
        {
            int length = request.ReadInt32();
            byte[] bytes = request.ReadBytes(length);
            if (bytes.Length < length) throw new EndOfStreamException("The portal's request ended early.");
            return bytes;
        }

        internal string ReadName()
        {
            byte[] bytes = ReadBytes();
            return Text.FromBytes(bytes, 0, bytes.Length);
        }

        internal void Log(string line)
        {
            log(line);
        }

        internal void Progress(long done, long total)
        {
            int reached = (int)(100 * done / Math.Max(total, 1));
            if (reached > percent) progress((percent = reached) / 100.0);
        }

        sealed class Blocks : Stream
        {
            readonly Func<byte[]> receive;
            readonly Action<string> send;
            MemoryStream block;

            // Waiting for the first block stops a script that started late, when its caller has
            // already given up and cleaned up, from going on to mount anything.
            public Blocks(Func<byte[]> receive, Action<string> send)
            {
                this.receive = receive;
                this.send = send;
                block = new MemoryStream(receive());
            }

            public override bool CanRead { get { return true; } }
            public override bool CanWrite { get { return true; } }
            public override bool CanSeek { get { return false; } }
            public override long Length { get { throw new NotSupportedException(); } }

            public override long Position
            {
                get { throw new NotSupportedException(); }
                set { throw new NotSupportedException(); }
            }

            public override int Read(byte[] buffer, int offset, int count)
            {
                while (block.Position == block.Length)
                {
                    byte[] next = receive();
                    if (next == null) return 0;
                    block = new MemoryStream(next);
                }
                return block.Read(buffer, offset, count);
            }

            public override void Write(byte[] buffer, int offset, int count)
            {
                send(Convert.ToBase64String(buffer, offset, count));
            }

            public override void Flush() { }
            public override long Seek(long offset, SeekOrigin origin) { throw new NotSupportedException(); }
            public override void SetLength(long value) { throw new NotSupportedException(); }
        }
    }
}
